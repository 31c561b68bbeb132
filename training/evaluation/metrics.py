"""Ranking metrics, defined as in RecBole.

`rankings` is [users, k], best first and padded with -1; `targets` has a row for each user.
"""

import numpy as np
from scipy.sparse import csr_array

CUTOFFS = (5, 10, 20, 50)


def hits(rankings: np.ndarray, targets: csr_array) -> np.ndarray:
    rows = np.arange(len(rankings))[:, None]
    return (rankings >= 0) & targets[rows, np.maximum(rankings, 0)].toarray()


def recall(rankings: np.ndarray, targets: csr_array, k: int) -> float:
    return float(np.mean(hits(rankings[:, :k], targets).sum(axis=1) / np.diff(targets.indptr)))


def mean_average_precision(rankings: np.ndarray, targets: csr_array, k: int) -> float:
    hit = hits(rankings[:, :k], targets)
    precision = hit.cumsum(axis=1) / np.arange(1, hit.shape[1] + 1)
    return float(np.mean((precision * hit).sum(axis=1) / np.minimum(np.diff(targets.indptr), k)))


def ndcg(rankings: np.ndarray, targets: csr_array, k: int) -> float:
    hit = hits(rankings[:, :k], targets)
    discount = 1 / np.log2(np.arange(k) + 2)
    ideal = discount.cumsum()[np.minimum(np.diff(targets.indptr), k) - 1]
    return float(np.mean(hit @ discount[: hit.shape[1]] / ideal))


def coverage(rankings: np.ndarray, targets: csr_array, k: int) -> float:
    """The share of the catalogue that is in someone's top k."""
    return float(np.count_nonzero(np.unique(rankings[:, :k]) >= 0) / targets.shape[1])


METRICS = {"recall": recall, "map": mean_average_precision, "ndcg": ndcg, "coverage": coverage}


def measure(
    rankings: np.ndarray, targets: csr_array, cutoffs: tuple[int, ...] = CUTOFFS
) -> dict[str, float]:
    """Every metric at every cutoff, under names such as `recall@20`."""
    return {
        f"{name}@{k}": metric(rankings, targets, k)
        for name, metric in METRICS.items()
        for k in cutoffs
    }
