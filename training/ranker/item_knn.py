"""Each place's nearest neighbours by co-visits, transitions and distance, as one sparse table."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from wherenext.recommender.geo import to_points
from wherenext.recommender.neighbours import LINK_KINDS
from wherenext.recommender.pois import PoiTable
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.covisits import covisit_weights
from wherenext.training.ranker.sparse import cosine, prune
from wherenext.training.sstgl.links import nearest_neighbours

_COUNT = 64


class GeoNeighbours(NamedTuple):
    placed: np.ndarray  # the places that have a position
    others: np.ndarray  # [placed, count], each place itself among them
    km: np.ndarray  # [placed, count]


def find_geo_neighbours(places: PoiTable) -> GeoNeighbours:
    placed = np.flatnonzero(~np.isnan(places.lat)).astype(np.int32)
    points = to_points(places.lat[placed], places.lon[placed])
    km, rows = nearest_neighbours(points, _COUNT)
    return GeoNeighbours(placed, placed[rows], km.astype(np.float32))


KEPT = {"covisit": 64, "transition": 12, "geo": 24}
TRANSITION_SECONDS = 2 * 3600


def neighbour_table(
    data: Dataset, visitors: np.ndarray, geo_neighbours: GeoNeighbours
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts, places and weights of `Model.neighbours`."""
    kinds = {
        "covisit": prune(covisit_weights(data, visitors), KEPT["covisit"]),
        "transition": prune(_transitions(data), KEPT["transition"]),
        "geo": prune(_geo(geo_neighbours, visitors), KEPT["geo"]),
    }
    stacked = sparse.vstack([kinds.pop(kind) for kind in LINK_KINDS], "csr", np.float32)
    table = stacked[np.arange(stacked.shape[0]).reshape(len(LINK_KINDS), -1).T.ravel()]
    # Unsigned, so that compiled code need not check for indices that count from the end.
    return table.indptr.astype(np.uint32), table.indices.astype(np.uint32), table.data


def _transitions(data: Dataset) -> sparse.csr_array:
    """Where people go next, or next but one. Equal or unknown times show no sequence."""
    links = sparse.csr_array((data.n_pois, data.n_pois), dtype=np.float32)
    for lag in (1, 2):
        gap = data.time[lag:] - data.time[:-lag]
        soon = (gap > 0) & (gap <= TRANSITION_SECONDS)
        linked = soon & (data.user[lag:] == data.user[:-lag])
        pairs = data.poi[:-lag][linked], data.poi[lag:][linked]
        links += sparse.csr_array((np.full(linked.sum(), 1 / lag, np.float32), pairs), links.shape)
    return cosine(links, np.bincount(data.poi, minlength=data.n_pois))


def _geo(geo_neighbours: GeoNeighbours, visitors: np.ndarray) -> sparse.csr_array:
    """Each close place's share of the pull around a place."""
    placed, others, km = geo_neighbours
    pull = np.sqrt(visitors + 1, dtype=np.float32)[others] / (km + 0.1)
    pull /= pull.sum(axis=1, keepdims=True)
    pull[others == placed[:, None]] = 0
    pairs = np.repeat(placed, others.shape[1]), others.ravel()
    return sparse.csr_array((pull.ravel(), pairs), (len(visitors), len(visitors)))
