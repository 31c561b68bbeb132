"""Chooses and orders the stops of a walk."""

import numpy as np

from recommender.geo import distance_km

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
    walks = []
    # The higher the price of a detour, the sooner all the stops fit into the distance.
    for price in (1, 4, 16, 1000):
        walks.append(_insert_stops(nodes, scores, categories, stops, max_km, price))
        if len(walks[-1]) > min(stops, len(points)):
            break
    walk = max(walks, key=len)
    return np.array(walk[1:], dtype=np.int64), _legs(nodes, walk)


def _legs(nodes: np.ndarray, walk: list[int]) -> np.ndarray:
    return distance_km(nodes[walk[:-1]], nodes[walk[1:]])


def _insert_stops(
    nodes: np.ndarray,
    scores: np.ndarray,
    categories: np.ndarray,
    stops: int,
    max_km: float,
    price: float,
) -> list[int]:
    """Adds the stop that is worth most for its detour, where that detour is shortest."""
    walk, worth, left_km = [len(scores)], np.log(scores + 1e-30), max_km
    reach = distance_km(nodes[-1], nodes)[None]  # [walk, nodes]
    for _ in range(min(stops, len(scores))):
        detours = reach[:, :-1].copy()
        detours[:-1] += reach[1:, :-1] - reach[range(len(walk) - 1), walk[1:]][:, None]
        shortest = detours.min(axis=0)
        value = np.where(shortest <= left_km, worth - price * shortest * stops / max_km, -np.inf)
        stop = int(value.argmax())
        if value[stop] == -np.inf:
            break
        after = int(detours[:, stop].argmin()) + 1
        walk.insert(after, stop)
        reach = np.vstack([reach[:after], distance_km(nodes[stop], nodes), reach[after:]])
        left_km -= shortest[stop]
        worth[stop] = -np.inf
        if categories[stop] >= 0:
            worth[categories == categories[stop]] += np.log(_REPEAT_WORTH)
    return walk
