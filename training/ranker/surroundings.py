"""The places closest to each place."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from recommender.geo import to_points
from recommender.places import Places

_COUNT = 64


class Surroundings(NamedTuple):
    placed: np.ndarray  # the places that have a position
    others: np.ndarray  # [placed, count], each place itself among them
    km: np.ndarray  # [placed, count]


def surroundings_of(places: Places) -> Surroundings:
    placed = np.flatnonzero(~np.isnan(places.lat)).astype(np.int32)
    points = to_points(places.lat[placed], places.lon[placed])
    km, rows = KDTree(points).query(points, range(1, max(min(len(placed), _COUNT), 1) + 1))
    return Surroundings(placed, placed[rows], km.astype(np.float32))
