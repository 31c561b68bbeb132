"""Spreads a list over categories."""

import numpy as np

# At diversity 1, what a place's log-odds lose for each better place of its category.
_PENALTY = 1.5


def diversify(logits: np.ndarray, categories: np.ndarray, diversity: float) -> np.ndarray:
    order = np.lexsort((-logits, categories))
    grouped = categories[order]
    better = np.empty(len(order), np.float32)
    better[order] = np.where(grouped < 0, 0, np.arange(len(order)) - grouped.searchsorted(grouped))
    return logits - np.float32(_PENALTY * diversity) * better
