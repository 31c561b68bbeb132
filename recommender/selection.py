"""Picks the best few of many scores."""

import numpy as np

_LOWEST = np.finfo(np.float32).min


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The rows of the highest scores above minus infinity, best first; the lower row wins a tie."""
    rows = leading(scores, count)
    return rows[(-scores[rows]).argsort(kind="stable")[:count]]


def leading(scores: np.ndarray, count: int) -> np.ndarray:
    """The same in row order, which saves a sort, and with all that tie for the last place."""
    floor = _LOWEST
    if len(scores) > count:
        ordered = scores.copy()
        ordered.partition(-count)
        floor = max(floor, ordered[-count])
    return (scores >= floor).nonzero()[0]
