"""Rankers that are set by hand, for what no ranker was fitted to."""

from dataclasses import replace

from recommender.features import FEATURES, NEXT_FEATURES
from recommender.ranker import Ranker

_DISCOVERY = {
    "taste.trained": 1.0,
    "taste.recent": 1.0,
    "neighbours.together_all": 0.2,
    "neighbours.transition_recent": 0.1,
    "nearness.0.7_recent": 0.3,
    "category.all": 0.3,
    "region.all": 0.3,
    "place.visitors": 0.5,
}
_ROUTINE = {"habits.visits": 0.6, "habits.at_this_hour": 0.4, "habits.after_last_place": 0.4}
_LIKENESS = {
    "taste.recent": 3.0,
    "neighbours.together_all": 0.15,
    "nearness.5.0_often": 0.4,
    "category.all": 1.5,
    "region.all": 0.3,
    "place.visitors": 0.15,
}

# These two serve until there is enough data to fit their like.
DISCOVERY = Ranker.weighted_sum(FEATURES, _DISCOVERY)
NEXT = Ranker.weighted_sum(NEXT_FEATURES, _DISCOVERY | _ROUTINE)
# Check-ins do not say which places are alike, so nothing can be fitted for this.
SIMILAR = Ranker.weighted_sum(FEATURES, _LIKENESS)
_NEWCOMER_PLACES = 8
_NEWCOMER_LEAN = 0.6


def for_newcomer(ranker: Ranker, places: int) -> Ranker:
    """Leans a short history's list towards places like its own.

    A ranker rightly bets on landmarks for someone it hardly knows, but people expect their first
    few picks to show.
    """
    if places >= _NEWCOMER_PLACES or ranker is SIMILAR:
        return ranker
    lean = _NEWCOMER_LEAN * (1 - places / _NEWCOMER_PLACES)
    return replace(ranker, linear=ranker.linear + lean * SIMILAR.linear)
