"""Ranking metrics, defined as in RecBole.

`rankings` is [users, k], best first and padded with -1; `targets` has a row for each user.
"""

from collections.abc import Iterator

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


GROUPS, CUTOFF = 4, 20


def by_activity(rankings: np.ndarray, targets: csr_array, places: np.ndarray) -> dict[str, float]:
    """`places` is how many each user had visited. The groups have about as many users."""
    return {
        name: recall(rankings[members], targets[members], CUTOFF)
        for name, members in _quantiles(places, places)
    }


def by_popularity(
    rankings: np.ndarray, targets: csr_array, visitors: np.ndarray
) -> dict[str, float]:
    """`visitors` is how many each place had. The groups have about as many test visits."""
    recalls = {}
    for name, members in _quantiles(visitors, visitors[targets.indices]):
        wanted = csr_array(targets * members)
        wanted.eliminate_zeros()
        users = np.diff(wanted.indptr) > 0
        recalls[name] = recall(rankings[users], wanted[users], CUTOFF)
    return recalls


def _quantiles(values: np.ndarray, population: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    shares = np.arange(1, GROUPS + 1) / GROUPS
    low = population.min()
    for high in np.unique(np.quantile(population, shares, method="lower")):
        yield f"{low}–{high}" if low < high else str(high), (low <= values) & (values <= high)
        low = high + 1
