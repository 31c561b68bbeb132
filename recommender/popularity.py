"""Popularity near a position, by a gravity model: visitors over squared distance."""

from typing import NamedTuple

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.geo import FAR, squared_chord, squared_chords
from wherenext.recommender.jit import kernel
from wherenext.recommender.topk import top_k

_CITY_KM = 25


class Anchor(NamedTuple):
    point: np.ndarray
    # Distances well below this one hardly matter.
    scale_km: float = 0.4


NOWHERE = Anchor(np.full(3, np.nan))


def popular_nearby(
    anchor: Anchor,
    catalogue: Catalogue,
    eligible: np.ndarray,
    count: int,
    open_at: float | None = None,
    first: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """The most popular open places near the anchor, from the key `first` on; and their logits."""
    pois = eligible[first:].nonzero()[0]
    pois += first
    gravity = _gravity(*anchor, pois, catalogue.points, catalogue.visitors)
    if open_at is None or not catalogue.schedules:
        rows = top_k(gravity, count)
    else:
        rows, tried = pois[:0], 0
        while len(rows) < count and tried < len(pois):
            rows = top_k(gravity, tried := 4 * max(count, tried))
            rows = rows[catalogue.schedules.are_open(catalogue.hours[pois[rows]], open_at)][:count]
    return pois[rows], np.log(gravity[rows])


def distance_penalty(anchor: Anchor, points: np.ndarray) -> np.ndarray:
    """Logits lost to distance. Beyond a city it doubles, so that what is here beats home."""
    squared = np.fmin(squared_chords(points, anchor.point), FAR)
    return np.log((1 + squared / anchor.scale_km**2) * (1 + squared / _CITY_KM**2))


@kernel
def _gravity(
    centre: np.ndarray, scale_km: float, pois: np.ndarray, points: np.ndarray, visitors: np.ndarray
) -> np.ndarray:
    gravity = np.empty(len(pois), np.float32)
    x, y, z = centre[0], centre[1], centre[2]
    for row, poi in enumerate(pois):
        squared = squared_chord(points, poi, x, y, z) if x == x else FAR
        gravity[row] = (visitors[poi] + 1) / (scale_km**2 + (squared if squared < FAR else FAR))
    return gravity
