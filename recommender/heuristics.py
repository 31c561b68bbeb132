"""Rankers that are set by hand, for what no ranker was fitted to."""

from dataclasses import replace

import numpy as np

from wherenext.recommender.features.registry import FEATURES, NEXT_FEATURES
from wherenext.recommender.ranker import Ranker
from wherenext.recommender.retriever import SHORT_PROFILE

HERE_AND_NOW = {"position.within_400m": 1.0, "hour.poi": 0.7}
_CONTEXT = HERE_AND_NOW | {"trend.rush": 1.5}
_DISCOVERY = {
    "embedding.user": 1.0,
    "embedding.recent": 1.0,
    "neighbours.covisit_all": 0.2,
    "neighbours.transition_recent": 0.1,
    "distance.recent_700m": 0.3,
    "category.all": 0.3,
    "region.all": 0.3,
    "poi.visitors": 0.5,
}
_ROUTINE = {"habits.visits": 0.6, "habits.at_this_hour": 0.4, "habits.after_last_place": 0.4}
_KINDRED = {
    "kind.group": 0.7,
    "kind.labels": 3.0,
    "kind.tags": 3.0,
    "kind.price": 0.3,
    "category.all": 0.6,
}
_LIKENESS = {
    "embedding.recent": 1.5,
    "neighbours.covisit_all": 0.1,
    "distance.frequent_5000m": 0.5,
    "region.all": 0.2,
    "poi.visitors": 0.3,
}

# These two serve until there is enough data to fit their like.
DISCOVERY = Ranker.weighted_sum(_DISCOVERY).aligned(FEATURES)
NEXT = Ranker.weighted_sum(_DISCOVERY | _ROUTINE).aligned(NEXT_FEATURES)
# Check-ins do not say which places are alike, so nothing can be fitted for this.
SIMILAR = Ranker.weighted_sum(
    _LIKENESS
    | _CONTEXT
    | {name: 2 * weight for name, weight in _KINDRED.items()}
    | {"kind.group": 5.0}
).aligned(FEATURES)
_FIRST_PICKS = Ranker.weighted_sum(_KINDRED).aligned(FEATURES)


def with_context(ranker: Ranker, weights: dict[str, float] = _CONTEXT) -> Ranker:
    """Lets a position, a time and a rush count, where the ranker had none to learn from."""
    linear, names = ranker.linear.copy(), ranker.features.tolist()
    for name, weight in weights.items():
        if not linear[names.index(name)]:
            linear[names.index(name)] = weight
    return replace(ranker, linear=linear)


def by_profile_size(ranker: Ranker) -> list[Ranker]:
    """For each size of profile up to SHORT_PROFILE, the ranker leaning towards the same kinds.

    A ranker rightly bets on landmarks for someone it hardly knows, but people expect their first
    few picks to show. One pick says less than three, and by eight the ranker knows better.
    """
    leans = (
        min(1, 0.25 + size / 4, 2 * (1 - size / SHORT_PROFILE)) for size in range(SHORT_PROFILE + 1)
    )
    bounds = np.where(_FIRST_PICKS.linear > 0, _FIRST_PICKS.bounds, ranker.bounds)
    return [
        replace(ranker, linear=ranker.linear + lean * _FIRST_PICKS.linear, bounds=bounds)
        for lean in leans
    ]
