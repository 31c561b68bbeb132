"""Chooses and orders the stops of a walk."""

import numpy as np

from wherenext.recommender.geo import distance_km
from wherenext.recommender.jit import kernel

# A second stop of one category is worth this share of its score.
_REPEAT_WORTH = 0.05


def plan_walk(
    start: np.ndarray,
    points: np.ndarray,
    scores: np.ndarray,
    categories: np.ndarray,
    stops: int,
    max_km: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to visit, in order, and the straight-line leg to each. The walk does not return."""
    nodes = np.vstack([points, start])
    km = distance_km(nodes[:, None], nodes)
    walks = []
    # The higher the price of a detour, the sooner all the stops fit into the distance.
    for price in (1, 4, 16, 1000):
        worth = np.log(scores + 1e-30)
        walks.append(_insert_stops(km, worth, categories, stops, float(max_km), price))
        if len(walks[-1]) > min(stops, len(points)):
            break
    walk = max(walks, key=len)
    return walk[1:], km[walk[:-1], walk[1:]]


@kernel
def _insert_stops(
    km: np.ndarray, worth: np.ndarray, categories: np.ndarray, stops: int, max_km: float, price: int
) -> np.ndarray:
    """Adds the stop that is worth most for its detour, where that detour is shortest."""
    walk, left_km = np.full(stops + 1, len(worth)), max_km
    for length in range(1, stops + 1):
        most, stop, after, added_km = -np.inf, -1, 0, 0.0
        for row in range(len(worth)):
            for at in range(length):
                detour = km[walk[at], row]
                if at + 1 < length:
                    detour += km[walk[at + 1], row] - km[walk[at], walk[at + 1]]
                value = worth[row] - price * detour * stops / max_km
                if detour <= left_km and value > most:
                    most, stop, after, added_km = value, row, at, detour
        if stop < 0:
            return walk[:length]
        for at in range(length, after + 1, -1):
            walk[at] = walk[at - 1]
        walk[after + 1], worth[stop] = stop, -np.inf
        left_km -= added_km
        for row in range(len(worth)):
            if categories[row] == categories[stop] >= 0:
                worth[row] += np.log(_REPEAT_WORTH)
    return walk
