"""Picks the best few of many scores."""

import numpy as np

from recommender.compiled import kernel


@kernel
def _sink(heap: np.ndarray, size: int, scores: np.ndarray, row: int) -> None:
    """Puts `row` in place of the root of a heap that has its worst row on top."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and _is_worse(heap[child + 1], heap[child], scores):
            child += 1
        if not _is_worse(heap[child], row, scores):
            break
        heap[at] = heap[child]
        at = child
    heap[at] = row


@kernel
def _is_worse(a: int, b: int, scores: np.ndarray) -> bool:
    return scores[a] < scores[b] or (scores[a] == scores[b] and a > b)


@kernel
def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The rows of the highest scores above minus infinity, best first; the lower row wins a tie."""
    heap = np.empty(count, np.int64)
    size, floor = 0, -np.inf if count else np.inf
    for row in range(len(scores)):
        if not scores[row] > floor:
            continue
        if size == count:
            _sink(heap, size, scores, row)
        else:
            at = size
            size += 1
            while at and _is_worse(row, heap[(at - 1) // 2], scores):
                heap[at] = heap[(at - 1) // 2]
                at = (at - 1) // 2
            heap[at] = row
        if size == count:
            floor = scores[heap[0]]
    for end in range(size - 1, 0, -1):
        worst = heap[0]
        _sink(heap, end, scores, heap[end])
        heap[end] = worst
    return heap[:size]
