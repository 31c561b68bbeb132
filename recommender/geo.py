"""Positions as points in space, where neither longitude 180 nor a pole is special."""

import math

import numpy as np

from wherenext.recommender.jit import kernel

EARTH_RADIUS_KM = 6371.0088
# A squared distance of more than across the Earth, which stands in for an unknown one.
FAR = 2e8
NOWHERE = np.full(3, np.nan)


def to_points(lat: np.ndarray | float, lon: np.ndarray | float) -> np.ndarray:
    """[..., 3], in km from the Earth's centre."""
    lat, lon = np.radians(lat), np.radians(lon)
    ring = np.cos(lat)
    return EARTH_RADIUS_KM * np.array([ring * np.cos(lon), ring * np.sin(lon), np.sin(lat)]).T


def distance_km(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Along the great circle. NaN where a point is unknown."""
    chord = np.sqrt(np.square(a - b).sum(axis=-1))
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / (2 * EARTH_RADIUS_KM), 1))


def _chord_km(distance: float) -> float:
    """The straight line under a great-circle distance."""
    if distance >= math.pi * EARTH_RADIUS_KM:
        return math.inf
    return 2 * EARTH_RADIUS_KM * math.sin(distance / (2 * EARTH_RADIUS_KM))


@kernel
def squared_chord(points: np.ndarray, row: int, x: float, y: float, z: float) -> float:
    return (points[row, 0] - x) ** 2 + (points[row, 1] - y) ** 2 + (points[row, 2] - z) ** 2


@kernel
def squared_chords(points: np.ndarray, centre: np.ndarray) -> np.ndarray:
    out = np.empty(len(points))
    x, y, z = centre[0], centre[1], centre[2]
    for row in range(len(points)):
        out[row] = squared_chord(points, row, x, y, z)
    return out


def keep_within(
    mask: np.ndarray, lat: np.ndarray, points: np.ndarray, centre: tuple[float, float], km: float
) -> None:
    """Clears the rows of `mask` that lie further from the centre, or nowhere."""
    degrees = math.degrees(km / EARTH_RADIUS_KM) + 1e-6
    south, north = centre[0] - degrees, centre[0] + degrees
    _keep_within(mask, lat, south, north, points, to_points(*centre), _chord_km(km) ** 2)


@kernel
def _keep_within(
    mask: np.ndarray,
    lat: np.ndarray,
    south: float,
    north: float,
    points: np.ndarray,
    centre: np.ndarray,
    squared: float,
) -> None:
    # Latitudes rule most places out, and are a third as much to read.
    for row in range(len(mask)):
        mask[row] &= (south <= lat[row]) & (lat[row] <= north)
    for row in range(len(mask)):
        if mask[row]:
            mask[row] = squared_chord(points, row, centre[0], centre[1], centre[2]) <= squared
