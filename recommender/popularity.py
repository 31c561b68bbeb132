"""The nearest places, and the most popular nearby by a gravity model: visitors over distance²."""

from typing import NamedTuple

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.geo import FAR, squared_chord
from wherenext.recommender.jit import kernel
from wherenext.recommender.topk import top_k, top_k_unsorted


class Anchor(NamedTuple):
    point: np.ndarray
    # Distances well below this one hardly matter.
    scale_km: float = 0.4


def popular_nearby(
    anchor: Anchor,
    catalogue: Catalogue,
    pois: np.ndarray,
    visitors: np.ndarray,
    count: int,
    open_at: float | None,
    boost: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The best of `pois` that are open, and their logits. From NOWHERE, the most popular."""
    gravity = _gravity(*anchor, pois, catalogue.points, visitors, True)
    if boost is not None:
        gravity *= boost
    rows = _best_open(gravity, catalogue, pois, count, open_at)
    return pois[rows], np.log(gravity[rows])


def nearest(
    point: np.ndarray, catalogue: Catalogue, pois: np.ndarray, count: int, open_at: float | None
) -> np.ndarray:
    closeness = _gravity(point, 0.001, pois, catalogue.points, catalogue.visitors, False)
    return pois[_best_open(closeness, catalogue, pois, count, open_at)]


def _best_open(
    scores: np.ndarray, catalogue: Catalogue, pois: np.ndarray, count: int, open_at: float | None
) -> np.ndarray:
    if open_at is None or not catalogue.schedules:
        return top_k(scores, count)
    rows, tried = pois[:0], 0
    while len(rows) < count and tried < len(pois):
        rows = top_k_unsorted(scores, tried := max(4 * count, 16 * tried))
        rows = rows[catalogue.schedules.are_open(catalogue.hours[pois[rows]], open_at)]
    return rows[top_k(scores[rows], count)]


@kernel
def _gravity(
    centre: np.ndarray,
    scale_km: float,
    pois: np.ndarray,
    points: np.ndarray,
    visitors: np.ndarray,
    by_visitors: bool,
) -> np.ndarray:
    gravity = np.empty(len(pois), np.float32)
    x, y, z = centre[0], centre[1], centre[2]
    for row, poi in enumerate(pois):
        squared = squared_chord(points, poi, x, y, z) if x == x else FAR
        mass = visitors[poi] + 1 if by_visitors else 1
        gravity[row] = mass / (scale_km**2 + (squared if squared < FAR else FAR))
    return gravity
