"""Which check-ins a model may learn from, so that it is neither gamed nor seen through."""

from dataclasses import dataclass

import numpy as np

from wherenext.recommender.model import MIN_SUPPORT
from wherenext.recommender.trends import COLUMN, PROBATION_SECONDS, Clock, Trends
from wherenext.recommender.types import DISLIKED, opinion_of
from wherenext.training.dataset import Dataset


@dataclass(frozen=True)
class Evidence:
    trends: Trends
    is_credible: np.ndarray  # of each check-in: neither disliked, nor in a burst of young accounts
    credible: Dataset
    shareable: Dataset  # of those, the ones at places that enough people stand behind


def weigh(data: Dataset) -> Evidence:
    edges = data.select(data.first_visit)
    lifetimes = (account_ages(data)[data.starts[1:][edges.user] - 1]) if len(data) else edges.time
    # In a service that has only just opened, everyone is new.
    is_mature = 2 * np.count_nonzero(lifetimes < PROBATION_SECONDS) < len(edges)
    trends = Trends(
        np.zeros((data.n_pois, len(COLUMN))), Clock(probation=is_mature * PROBATION_SECONDS)
    )

    _, edge = np.unique(data.user.astype(np.int64) * data.n_pois + data.poi, return_inverse=True)
    counts = np.ones(len(edges), bool)  # by edge
    if data.rating is not None:
        rated = ~np.isnan(data.rating)
        counts[edge[rated]] = opinion_of(data.rating[rated]) > DISLIKED  # the latest stands
    own = edge[data.first_visit]
    liked = counts[own]
    counts[own[liked]] = trends.add(edges.poi[liked], edges.time[liked], lifetimes[liked])
    credible = data.select(counts[edge])
    supported = trends.table[:, COLUMN.support] >= MIN_SUPPORT
    return Evidence(trends, counts[edge], credible, credible.select(supported[credible.poi]))


def account_ages(data: Dataset) -> np.ndarray:
    """For each check-in, the seconds since its user's first. NaN if that one has no time."""
    return data.time - data.time[data.starts[data.user]]
