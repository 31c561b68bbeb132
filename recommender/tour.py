"""Chooses and orders the stops of a walk."""

from typing import NamedTuple

import numpy as np

from wherenext.recommender.catalogue import COLD_VISITORS, GROUPS, UNKNOWN_GROUP, Catalogue
from wherenext.recommender.geo import distance_km
from wherenext.recommender.jit import kernel

WALKING_KMH = 4.5
STAY_SECONDS = 30 * 60
# Log-odds that a stop gains or loses. Nobody walks across town for a gym.
_GROUP_WORTH = {
    "sight": 1,
    "culture": 1,
    "outdoors": 0.5,
    "shop": -1,
    "sport": -4,
    "wellness": -4,
    "unknown": -1,
}
_WORTH = np.array([_GROUP_WORTH.get(group, 0) for group in GROUPS], np.float32)
_CHAIN, _SAME_GROUP, _SAME_CATEGORY, _SAME_CHAIN, _DOUBLING_BACK = 2.0, 2.0, 2.0, 9.0, 3.0
# One or two people keep going there and nobody else does: it is theirs, and no sight.
_HAUNT = 8.0
# What a leg costs that is twice its share of the distance, or no distance at all.
_UNEVEN_LEG = 4.0


class Walk(NamedTuple):
    rows: list[int]  # of the places given, in walking order
    legs_km: list[float]
    arrivals: list[float]  # Unix seconds


def plan_walk(
    catalogue: Catalogue,
    pois: np.ndarray,
    logits: np.ndarray,
    start: np.ndarray,
    at: float,
    stops: int,
    max_km: float,
    include_closed: bool,
) -> Walk:
    """Spreads the stops over the distance, unless only a tighter walk fits them all."""
    nodes = np.vstack([catalogue.points[pois], start])
    chain, group = catalogue.chain[pois], catalogue.group[pois]
    kinds = np.where(group == UNKNOWN_GROUP, -1, group), catalogue.category[pois], chain
    _, brand, branches = np.unique(chain, return_inverse=True, return_counts=True)
    worth = logits + _WORTH[group] - _CHAIN * ((branches[brand] > 1) & (chain != 0))
    worth -= _HAUNT * (
        (catalogue.visitors[pois] < COLD_VISITORS) & ~catalogue.listing.is_cold[pois]
    )
    from_start = distance_km(nodes[:-1], start)

    def walk(target_km: float) -> Walk:
        found, value, clock = Walk([], [], []), worth.astype(np.float64), at
        km, nearest_before = from_start, np.full(len(pois), np.inf)
        while left := stops - len(found.rows):
            walked = sum(found.legs_km)
            share = max(target_km - walked, 0.0) / left
            scale = max(share, max_km / stops / 10)
            for row in _best_next(value, km, nearest_before, share, scale, max_km - walked):
                arrival = clock + km[row] / WALKING_KMH * 3600
                if not catalogue.ends_at[pois[row]] <= arrival and (
                    include_closed or len(catalogue.open_only(pois[row : row + 1], arrival))
                ):
                    break
            else:
                break
            for column, cell in zip(found, (row, km[row], arrival), strict=True):
                column.append(cell)  # type: ignore[attr-defined]
            _discount_repeats(value, row, *kinds)
            clock, nearest_before = arrival + STAY_SECONDS, np.minimum(nearest_before, km)
            km = distance_km(nodes[:-1], nodes[row])
        return found

    # In a town smaller than the walk, there is less ground to cover.
    wide = walk(min(0.92 * max_km, 2 * from_start.max(initial=0)))
    return wide if len(wide.rows) == stops else max(wide, walk(0), key=lambda w: len(w.rows))


@kernel
def _best_next(
    value: np.ndarray, km: np.ndarray, before: np.ndarray, share: float, scale: float, left: float
) -> np.ndarray:
    """The rows within reach, best first."""
    cost = _UNEVEN_LEG * ((km - share) / scale) ** 2 - value
    for row in range(len(km)):
        cost[row] += _DOUBLING_BACK * (before[row] < km[row]) if km[row] <= left else np.inf
    order = np.argsort(cost)
    return order[: (cost < np.inf).sum()]


@kernel
def _discount_repeats(
    value: np.ndarray, stop: int, group: np.ndarray, category: np.ndarray, chain: np.ndarray
) -> None:
    for row in range(len(value)):
        value[row] -= _SAME_GROUP * (group[row] == group[stop] >= 0)
        value[row] -= _SAME_CATEGORY * (category[row] == category[stop] >= 0)
        value[row] -= _SAME_CHAIN * (chain[row] == chain[stop] != 0)
    value[stop] = -np.inf
