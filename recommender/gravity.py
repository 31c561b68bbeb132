"""A gravity model: a place draws people by its visitors, over its squared distance."""

from typing import NamedTuple

import numpy as np

from recommender.catalogue import Catalogue
from recommender.compiled import kernel
from recommender.geo import FAR, squared_chord, squared_chords
from recommender.selection import best

_CITY_KM = 25


class Anchor(NamedTuple):
    point: np.ndarray
    # Distances well below this one hardly matter.
    scale_km: float = 0.4


NOWHERE = Anchor(np.full(3, np.nan))


def most_appealing(
    anchor: Anchor, catalogue: Catalogue, eligible: np.ndarray, count: int, first: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The best places from the key `first` on, and their logits. From NOWHERE: the most popular."""
    pois = eligible[first:].nonzero()[0]
    pois += first
    appeal = _appeal(*anchor, pois, catalogue.points, catalogue.visitors)
    rows = best(appeal, count)
    return pois[rows], np.log(appeal[rows])


def remoteness(anchor: Anchor, points: np.ndarray) -> np.ndarray:
    """Logits lost to distance. Beyond a city it doubles, so that what is here beats home."""
    squared = np.fmin(squared_chords(points, anchor.point), FAR)
    return np.log((1 + squared / anchor.scale_km**2) * (1 + squared / _CITY_KM**2))


@kernel
def _appeal(
    centre: np.ndarray, scale_km: float, pois: np.ndarray, points: np.ndarray, visitors: np.ndarray
) -> np.ndarray:
    appeal = np.empty(len(pois), np.float32)
    x, y, z = centre[0], centre[1], centre[2]
    for row, poi in enumerate(pois):
        squared = squared_chord(points, poi, x, y, z) if x == x else FAR
        appeal[row] = (visitors[poi] + 1) / (scale_km**2 + (squared if squared < FAR else FAR))
    return appeal
