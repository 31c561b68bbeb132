"""Recall@20 by how much is known about the user, or about the place."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from training.evaluation.metrics import recall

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
