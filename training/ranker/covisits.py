"""Which places are visited by the same people, beyond what other places already explain."""

import numpy as np
from scipy import sparse

from wherenext.recommender.jit import kernel
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.sparse import cosine, prune

# Co-visits grow with the square of a history, so only the newest places of each count.
MAX_POIS_PER_USER = 500
# How many of a place's closest places may explain its visitors.
POOL = 96
RIDGE = 20
_BLOCK = 1024


def covisit_weights(data: Dataset, visitors: np.ndarray) -> sparse.csr_array:
    """[visited, candidate]: a sparse form of EASE's item weights (Steck, 2019)."""
    edges = data.select(data.first_visit)
    newer = edges.starts[edges.user + 1] - np.arange(len(edges))
    edges = edges.select(newer <= MAX_POIS_PER_USER)
    # Someone who goes everywhere says less about each pair of places.
    user_weight = ((np.diff(edges.starts) / 30 + 1e-9) ** -0.25).astype(np.float32)
    shape = data.n_users, data.n_pois
    by_user = sparse.csr_array((user_weight[edges.user], (edges.user, edges.poi)), shape)
    by_place = by_user.T.tocsr()
    blocks = []
    for first in range(0, max(data.n_pois, 1), _BLOCK):
        closest = prune(cosine(by_place[first : first + _BLOCK] @ by_user, visitors, first), POOL)
        closest.data = _regress(
            first, closest.indptr, closest.indices, by_place.indptr, by_place.indices, user_weight
        )
        blocks.append(closest)
    return sparse.vstack(blocks).T.tocsr()


@kernel
def _regress(
    first: int,
    starts: np.ndarray,
    closest: np.ndarray,
    visitor_starts: np.ndarray,
    visitors: np.ndarray,
    user_weight: np.ndarray,
) -> np.ndarray:
    """Predicts who visits each place from who visits its closest ones, by ridge regression."""
    weights = np.zeros(len(closest), np.float32)
    # For each user, which of the members they have visited.
    counts, visited = (
        np.zeros(len(user_weight), np.int32),
        np.empty((len(user_weight), POOL + 1), np.uint8),
    )
    for row in range(len(starts) - 1):
        start, size = starts[row], starts[row + 1] - starts[row]
        gram = np.zeros((size + 1, size + 1), np.float32)
        for clear in (False, True):
            for a in range(size + 1):  # the last member is the place itself
                poi = closest[start + a] if a < size else first + row
                for link in range(visitor_starts[poi], visitor_starts[poi + 1]):
                    user = visitors[link]
                    if clear:
                        counts[user] = 0
                        continue
                    visited[user, counts[user]] = a
                    counts[user] += 1
                    for seen in range(counts[user]):
                        gram[a, visited[user, seen]] += user_weight[user] * user_weight[user]
        _solve(gram, weights[start : start + size])
    return weights


@kernel
def _solve(gram: np.ndarray, weights: np.ndarray) -> None:
    """Gauss-Seidel sweeps. `gram` is filled below its diagonal, and its last row is the target."""
    size = len(weights)
    for a in range(size):
        for b in range(a):
            gram[b, a] = gram[a, b]
    for _ in range(12):
        for a in range(size):
            explained = np.float32(0)
            for b in range(size):
                explained += gram[a, b] * weights[b]
            weights[a] += (gram[size, a] - explained - RIDGE * weights[a]) / (gram[a, a] + RIDGE)
