"""Space and time in the scored graph: links between places, and the weights of users' edges."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from wherenext.recommender.geo import to_points
from wherenext.training.dataset import Dataset
from wherenext.training.sstgl.config import SstglConfig

NEAREST = 50  # the places that a spatial link may lead to
SPATIAL_LINKS = 10  # of which each place keeps this many
JITTER_KM = 1e-6


def poi_links(data: Dataset, config: SstglConfig) -> csr_array:
    """[POIs, POIs], among visited places. Symmetric, so that the readout stays its own gradient."""
    spatial, temporal = spatial_links(data), temporal_links(data, config.window_hours)
    links = config.spatial_weight / 2 * spatial + config.temporal_weight * temporal
    return links + links.T


def spatial_links(data: Dataset) -> csr_array:
    """From each place to the nearest and most visited. Its weights sum to √(its visitors)."""
    visitors = np.bincount(data.poi[data.first_visit], minlength=data.n_pois)
    pois = np.flatnonzero((visitors > 0) & ~np.isnan(data.pois.lat + data.pois.lon))
    shape = data.n_pois, data.n_pois
    if len(pois) < 2:
        return csr_array(shape)
    points = to_points(data.pois.lat[pois], data.pois.lon[pois])
    others = pois[nearest_neighbours(points, NEAREST + 1)[1][:, 1:]]
    # Rank, unlike distance, means the same downtown and in the country.
    weights = np.sqrt(visitors[others] / np.arange(1, others.shape[1] + 1))
    kept = np.argsort(-weights, axis=1, kind="stable")[:, :SPATIAL_LINKS]
    others, weights = (np.take_along_axis(table, kept, axis=1) for table in (others, weights))
    weights *= (np.sqrt(visitors[pois]) / weights.sum(axis=1))[:, None]
    return csr_array((weights.ravel(), (np.repeat(pois, kept.shape[1]), others.ravel())), shape)


def nearest_neighbours(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The km to each point's nearest points, itself first, and their rows."""
    # A k-d tree cannot split equal points, and would compare every pair of them.
    points = points + np.random.default_rng(0).normal(scale=JITTER_KM, size=points.shape)
    return KDTree(points).query(points, range(1, max(min(len(points), count), 1) + 1))


def temporal_links(data: Dataset, window_hours: float) -> csr_array:
    """How many users went between two places within the window, in the upper triangle."""
    gap = np.diff(data.time)
    soon = (gap > 0) & (gap <= window_hours * 3600)  # equal times show no sequence
    moves = np.flatnonzero(soon & (np.diff(data.user) == 0) & (np.diff(data.poi) != 0))
    ends = np.sort([data.poi[moves], data.poi[moves + 1]], axis=0)
    _, first, second = np.unique([data.user[moves], *ends], axis=1)
    return csr_array((np.ones(len(first)), (first, second)), (data.n_pois, data.n_pois))


def recency_weights(data: Dataset, recency: float) -> csr_array:
    """[users, POIs], with a mean of 1. A user's newest place weighs about e^recency of the oldest.

    Places with the same time weigh the same, and one with no time stands in the middle.
    """
    edges = data.select(data.first_visit)
    dated = ~np.isnan(edges.time)
    timed = edges.select(dated)
    moment = np.cumsum((np.diff(timed.user, prepend=-1) > 0) | (np.diff(timed.time, prepend=0) > 0))
    rank = (moment.searchsorted(moment, "left") + moment.searchsorted(moment, "right")) / 2
    quantile = np.full(len(edges), 0.5)
    quantile[dated] = (rank - timed.starts[timed.user]) / np.diff(timed.starts)[timed.user]
    weights = np.exp(recency * quantile)
    weights *= len(weights) / max(weights.sum(), 1)
    return csr_array((weights, (edges.user, edges.poi)), (data.n_users, data.n_pois))
