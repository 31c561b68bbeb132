"""A gravity model: a place draws people by its visitors, over its squared distance."""

from typing import NamedTuple

import numpy as np

from recommender.catalogue import Catalogue
from recommender.compiled import kernel
from recommender.geo import FAR, squared_chords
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
    appeal = _appeal(
        *anchor, catalogue.points[first:], catalogue.visitors[first:], eligible[first:]
    )
    rows = best(appeal, count)
    return first + rows, np.log(appeal[rows])


def remoteness(anchor: Anchor, points: np.ndarray) -> np.ndarray:
    """Logits lost to distance. Beyond a city it doubles, so that what is here beats home."""
    squared = np.fmin(squared_chords(points, anchor.point), FAR)
    return np.log((1 + squared / anchor.scale_km**2) * (1 + squared / _CITY_KM**2))


@kernel
def _appeal(
    centre: np.ndarray,
    scale_km: float,
    points: np.ndarray,
    visitors: np.ndarray,
    eligible: np.ndarray,
) -> np.ndarray:
    appeal = np.empty(len(eligible), np.float32)
    x, y, z, near = centre[0], centre[1], centre[2], scale_km**2
    for i in range(len(eligible)):
        squared = (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2
        pull = (visitors[i] + 1) / np.float32(near + (squared if squared < FAR else FAR))
        appeal[i] = pull if eligible[i] else -np.inf
    return appeal
