"""A reason is true: without the visit that it names, the signal that it names is weaker."""

import numpy as np
import pytest

from tests.support.city import city, city_recommender
from wherenext.recommender.features.registry import NEXT_FEATURES
from wherenext.recommender.geo import NOWHERE
from wherenext.recommender.types import History, Query, Reason

# The feature of each signal that ignores how old a visit is. Others shift when one is removed.
MEASURES = {
    Reason.SIMILAR_TASTE: ["neighbours.covisit_all"],
    Reason.VISITED_TOGETHER: ["neighbours.covisit_all"],
    Reason.OFTEN_NEXT: ["neighbours.transition_all"],
    Reason.NEAR_VISITED: ["distance.frequent_700m"],
    Reason.SAME_CATEGORY: ["category.all"],
    Reason.VISITED_BEFORE: ["habits.visits"],
    Reason.USUAL_HOUR: ["habits.at_this_hour"],
}


def signal(recommender, pois, times, at, poi, reason):
    retriever = recommender.retriever
    profile = retriever.profile(History.of(pois, times))
    features = retriever.describe(profile, np.array([poi]), NOWHERE, at, habits=True).features
    return features[[NEXT_FEATURES.index(name) for name in MEASURES[reason]], 0]


@pytest.mark.parametrize("route", ["recommend", "next"])
def test_removing_the_named_visit_lowers_the_named_signal(route):
    recommender, seen = city_recommender(), set()
    for user in range(60):
        history = city().history(user)
        pois, times, at = history.pois, history.times, history.times[-1] + 7200
        found = getattr(recommender, route)(
            history, Query(k=20, include_visited=route == "next", at=at)
        )
        for poi, reason, visit in zip(found.pois, found.reasons, found.reason_pois, strict=True):
            seen.add(Reason(reason))
            if reason not in MEASURES:
                assert visit == -1
                continue
            if visit == -1:  # a revisit to a place that no reason names
                assert poi in history.visited and not recommender.catalogue.listing.nameable[poi]
                continue
            assert visit in history.visited
            if reason == Reason.OFTEN_NEXT and poi in history.visited:
                assert np.count_nonzero((pois[:-1] == visit) & (pois[1:] == poi)) >= 2
                continue
            others = pois != visit
            with_it = signal(recommender, pois, times, at, poi, reason)
            without = signal(recommender, pois[others], times[others], at, poi, reason)
            assert (without < with_it).any(), (user, poi, Reason(reason))
    assert len(seen) >= 4


def test_without_a_history_the_reason_is_popularity():
    recommender, here = city_recommender(), (city().pois.lat[0], city().pois.lon[0])
    assert Reason.POPULAR in recommender.recommend(History.of(), Query()).reasons
    nearby = recommender.recommend(History.of(), Query(position=here))
    assert (nearby.strategy, Reason.POPULAR_NEARBY in nearby.reasons) == ("nearby", True)
