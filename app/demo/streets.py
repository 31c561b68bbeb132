"""The plan of Port Alder, in kilometres east and north of its middle."""

from typing import NamedTuple

import numpy as np

# Open sea, so that no real address is implied; and near longitude 0, so that UTC is local time.
_MIDDLE_LAT, _MIDDLE_LON = 46.0, -8.0
_KM_PER_DEGREE = 111.2
_BLOCK_KM = 0.21
_STEP_KM = 0.01
_QUAY_KM = 0.18  # from the middle of the river


class Neighbourhood(NamedTuple):
    name: str
    x: float
    y: float
    radius: float
    angle: float  # of its street grid, in degrees
    scenes: tuple[str, ...]  # what it is known for


NEIGHBOURHOODS = (
    Neighbourhood("Old Town", -0.15, 0.55, 0.6, 14, ("culture", "dining")),
    Neighbourhood("The Exchange", 0.9, 0.55, 0.62, -20, ("work", "dining")),
    Neighbourhood("Harbourside", 1.65, -0.95, 0.55, -32, ("dining", "outdoors")),
    Neighbourhood("Foundry Quarter", 0.5, -0.75, 0.6, -14, ("night", "work")),
    Neighbourhood("Southbank", -0.65, -0.55, 0.62, 20, ("night", "culture")),
    Neighbourhood("College Hill", -1.25, 0.65, 0.58, 38, ("books", "sport")),
    Neighbourhood("Larkfield", 0.25, 1.55, 0.55, 0, ("home", "family")),
    Neighbourhood("Weir Meadows", -1.85, -0.75, 0.52, 4, ("home", "outdoors")),
    Neighbourhood("Beacon Point", 1.95, 0.55, 0.5, 30, ("home", "sport")),
)
_AVENUES = ((0, 6), (1, 6), (5, 6), (0, 4), (1, 3), (5, 7), (4, 7), (3, 2), (1, 8), (4, 3))


def sample_sites(rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions along the streets, and the neighbourhood of each."""
    points, busy = (np.concatenate(part) for part in zip(*_streets(), strict=True))
    # Even steps along the streets draw them as lines, where random draws would clump.
    total = np.cumsum(busy)
    steps = (np.arange(count) + rng.uniform(0.2, 0.8, count)) / count
    sites = points[np.searchsorted(total, steps * total[-1])] + rng.normal(0, 0.004, (count, 2))
    sites = rng.permutation(sites)
    return sites, _neighbourhood_of(sites)


def to_degrees(sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    east, north = (sites / _KM_PER_DEGREE).T
    return _MIDDLE_LAT + north, _MIDDLE_LON + east / np.cos(np.radians(_MIDDLE_LAT))


def _streets() -> list[tuple[np.ndarray, np.ndarray]]:
    """Each street as close points, with how built-up each point is."""
    streets = []
    for index, area in enumerate(NEIGHBOURHOODS):
        along = np.arange(-area.radius, area.radius, _STEP_KM)
        for turn in (0, 90):
            heading = np.exp(1j * np.radians(area.angle + turn))
            for block in range(-2, 3):
                offsets = (along + 1j * block * _BLOCK_KM) * heading
                points = np.column_stack([area.x + offsets.real, area.y + offsets.imag])
                kept = (abs(offsets) < area.radius) & (_neighbourhood_of(points) == index)
                kept &= abs(points[:, 1] - _river(points[:, 0])) > _half_width(points[:, 0])
                streets.append((points[kept], np.full(kept.sum(), 1.5 if block == 0 else 1.0)))
    x = np.arange(-2.5, 2.5, _STEP_KM)
    for bank in (-1, 1):
        quay = np.column_stack([x, _river(x) + bank * _half_width(x)])
        streets.append((quay, np.full(len(x), 1.6)))
    for ends in _AVENUES:
        start, stop = (np.array(NEIGHBOURHOODS[end][1:3]) for end in ends)
        points = np.linspace(start, stop, int(np.hypot(*(stop - start)) / _STEP_KM))
        streets.append((points, np.full(len(points), 0.9)))
    return streets


def _river(x: np.ndarray) -> np.ndarray:
    return 0.16 * np.cos(1.5 * x + 0.3) - 0.1 - 0.03 * x


def _half_width(x: np.ndarray) -> np.ndarray:
    """The river opens into a harbour in the east."""
    return _QUAY_KM + 0.17 * np.maximum(x - 1.1, 0) ** 2


def _neighbourhood_of(points: np.ndarray) -> np.ndarray:
    centres = np.array([(area.x, area.y) for area in NEIGHBOURHOODS])
    return np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
