"""Picks the best few of many scores."""

import numpy as np

_LOWEST = np.finfo(np.float32).min


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The rows of the highest scores above minus infinity, best first; the lower row wins a tie."""
    floor = _LOWEST
    if len(scores) > count:
        floor = max(floor, np.partition(scores, -count)[-count])
    (rows,) = (scores >= floor).nonzero()
    return rows[(-scores[rows]).argsort(kind="stable")[:count]]
