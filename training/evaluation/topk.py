"""From scores to each user's best unvisited places."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

SCORES_AT_ONCE = 4_000_000
GROUP = 16


def rank_unvisited(
    score: Callable[[np.ndarray], np.ndarray], visited: csr_array, users: np.ndarray, k: int
) -> np.ndarray:
    """[users, k], padded with -1. `score` gives a fresh [users, POIs] array for some users."""
    rankings = np.full((len(users), k), -1, dtype=np.int32)
    at_once = max(SCORES_AT_ONCE // max(visited.shape[1], 1), 32)
    for start in range(0, len(users), at_once):
        some = users[start : start + at_once]
        scores = score(some)
        scores[visited[some].nonzero()] = -np.inf
        best = top_k(scores, k)
        rankings[start : start + at_once, : best.shape[1]] = best
    return rankings


def top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """Each row's best columns, in order, with -1 for those that score minus infinity."""
    columns = _shortlist(scores, k)
    kept = np.take_along_axis(scores, columns, axis=1)
    order = np.argsort(-kept, axis=1)[:, :k]
    possible = np.take_along_axis(kept, order, axis=1) > -np.inf
    return np.where(possible, np.take_along_axis(columns, order, axis=1), -1)


def _shortlist(scores: np.ndarray, k: int) -> np.ndarray:
    """The top k lie in the k groups with the highest maxima, which are far cheaper to find."""
    rows, width = scores.shape
    groups = width // GROUP
    if groups <= k:
        return np.broadcast_to(np.arange(width), scores.shape)
    maxima = scores[:, : groups * GROUP].reshape(rows, GROUP, groups).max(axis=1)
    best = np.argpartition(maxima, -k, axis=1)[:, -k:]
    members = (best[:, :, None] + groups * np.arange(GROUP)).reshape(rows, -1)
    ungrouped = np.tile(np.arange(groups * GROUP, width), (rows, 1))
    return np.hstack([members, ungrouped])
