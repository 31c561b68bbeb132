"""Each place's best neighbours of every kind, as one pruned sparse table."""

import numpy as np
from scipy import sparse

from recommender.model import NEIGHBOURS
from training.dataset import Dataset
from training.ranker.covisits import covisit_weights
from training.ranker.links import cosine, prune
from training.ranker.surroundings import Surroundings

KEPT = {"together": 64, "transition": 12, "near": 24}
TRANSITION_SECONDS = 2 * 3600


def neighbour_table(
    data: Dataset, visitors: np.ndarray, surroundings: Surroundings
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts, places and weights of `Model.neighbours`."""
    kinds = {
        "together": prune(covisit_weights(data, visitors), KEPT["together"]),
        "transition": prune(_transitions(data), KEPT["transition"]),
        "near": prune(_near(surroundings, visitors), KEPT["near"]),
    }
    stacked = sparse.vstack([kinds.pop(kind) for kind in NEIGHBOURS], "csr", np.float32)
    table = stacked[np.arange(stacked.shape[0]).reshape(len(NEIGHBOURS), -1).T.ravel()]
    # Unsigned, so that compiled code need not check for indices that count from the end.
    return table.indptr.astype(np.uint32), table.indices.astype(np.uint32), table.data


def _transitions(data: Dataset) -> sparse.csr_array:
    """Where people go next, or next but one. A check-in without a time follows nothing."""
    links = sparse.csr_array((data.n_pois, data.n_pois), dtype=np.float32)
    for lag in (1, 2):
        soon = data.time[lag:] - data.time[:-lag] <= TRANSITION_SECONDS
        linked = soon & (data.user[lag:] == data.user[:-lag])
        pairs = data.poi[:-lag][linked], data.poi[lag:][linked]
        links += sparse.csr_array((np.full(linked.sum(), 1 / lag, np.float32), pairs), links.shape)
    return cosine(links, np.bincount(data.poi, minlength=data.n_pois))


def _near(surroundings: Surroundings, visitors: np.ndarray) -> sparse.csr_array:
    """Each close place's share of the pull around a place."""
    placed, others, km = surroundings
    pull = np.sqrt(visitors + 1, dtype=np.float32)[others] / (km + 0.1)
    pull /= pull.sum(axis=1, keepdims=True)
    pull[others == placed[:, None]] = 0
    pairs = np.repeat(placed, others.shape[1]), others.ravel()
    return sparse.csr_array((pull.ravel(), pairs), (len(visitors), len(visitors)))
