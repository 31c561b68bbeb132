"""Top-k selection."""

import numpy as np

_LOWEST = np.finfo(np.float32).min


def top_k(scores: np.ndarray, count: int) -> np.ndarray:
    """The rows of the highest scores above minus infinity, best first; the lower row wins a tie."""
    rows = top_k_unsorted(scores, count)
    return rows[(-scores[rows]).argsort(kind="stable")[:count]]


def top_k_unsorted(scores: np.ndarray, count: int) -> np.ndarray:
    """The same in row order, which saves a sort, and with all that tie for the last place."""
    floor = _LOWEST
    if len(scores) > count:
        ordered = scores.copy()
        ordered.partition(-count)
        floor = max(floor, ordered[-count])
    return (scores >= floor).nonzero()[0]
