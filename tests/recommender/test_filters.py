"""Every list holds exactly the places that a plain reading of the filters allows."""

import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.city import city, city_recommender
from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.topk import top_k
from wherenext.recommender.types import History, Query

seeded = settings(derandomize=True, deadline=None, max_examples=60)
positions = st.tuples(st.floats(-90, 90), st.floats(-180, 180))


def haversine_km(a, b):
    lat1, lon1, lat2, lon2 = map(math.radians, (*a, *b))
    h = math.sin((lat2 - lat1) / 2) ** 2
    h += math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0088 * math.asin(min(1, math.sqrt(h)))


def without_model(*places, policy=None):
    catalogue = Catalogue(policy or Policy())
    catalogue.update(PoiTable.from_rows(places))
    return Recommender(catalogue, None)


def listed(recommender, history=None, **query):
    return set(recommender.recommend(history or History.of(), Query(k=50, **query)).pois.tolist())


@seeded
@given(st.lists(positions, min_size=1, max_size=30), positions, st.floats(0.001, 25_000))
def test_a_radius_is_exact_anywhere_on_the_globe(points, centre, radius):
    recommender = without_model(*(PoiRow(key, *point) for key, point in enumerate(points)))
    found = recommender.recommend(History.of(), Query(50, centre, radius))
    distances = np.array([haversine_km(point, centre) for point in points])
    assert set(np.flatnonzero(distances < radius - 1e-3)) <= set(found.pois)
    assert (distances[found.pois] <= radius + 1e-3).all()
    assert np.allclose(found.distances_km, distances[found.pois], atol=1e-3)


def test_a_box_may_cross_longitude_180():
    recommender = without_model(
        PoiRow(0, 0, 179.5), PoiRow(1, 0, -179.5), PoiRow(2, 0, 0), PoiRow(3)
    )
    assert listed(recommender, bbox=(179, -1, -179, 1)) == {0, 1}
    assert listed(recommender, bbox=(-179, -1, 179, 1)) == {2}


def test_private_places_reach_only_their_own_visitors():
    recommender = without_model(
        PoiRow(0, category="HOME (private)", private=False),
        PoiRow(1, private=True),
        PoiRow(2, provisional=True, visitors=2),
        PoiRow(3, provisional=True, visitors=3),
        PoiRow(4, provisional=True, private=False),
        PoiRow(5, hidden=True),
    )
    everywhere = list(range(6))
    assert listed(recommender, categories=("home (private)",)) == set()
    assert listed(recommender, candidates=tuple(everywhere)) == {3, 4}
    assert listed(recommender, History.of(everywhere), include_visited=True) == {0, 1, 2, 3, 4}
    claimed = History.of(everywhere, verified=False)
    assert listed(recommender, claimed, include_visited=True) == {3, 4}


def test_flats_are_homes_but_shops_for_the_home_are_not():
    categories = "Residential Building (Apartment / Condo)", "Apartment or Condo", "Home Store"
    places = [PoiRow(key, category=name, visitors=5) for key, name in enumerate(categories)]
    assert listed(without_model(*places)) == {2}


def test_an_unlisted_category_comes_when_asked_for():
    places = PoiRow(0, category="Office"), PoiRow(1, category="Café")
    recommender = without_model(*places, policy=Policy(unlisted_categories=("office",)))
    assert listed(recommender) == {1}
    assert listed(recommender, categories=("OFFICE",)) == {0}


@seeded
@given(
    st.integers(0, 200), st.integers(1, 400), st.floats(0.05, 20), st.booleans(), st.floats(0, 1)
)
def test_pages_continue_one_list_to_its_end(user, k, radius, revisits, diversity):
    recommender, history = city_recommender(), city().history(user)
    here = city().pois.lat[user], city().pois.lon[user]
    query = {"include_visited": revisits, "diversity": diversity}
    query |= {"position": here, "radius_km": radius}
    whole = recommender.recommend(history, Query(k=1000, **query))
    eligible = recommender.catalogue.eligible(history, Query(**query))
    assert sorted(whole.pois) == np.flatnonzero(eligible).tolist()
    assert (np.diff(whole.scores) <= 0).all()

    first = recommender.recommend(history, Query(k=k, **query))
    second = recommender.recommend(history, Query(k=k, shown=tuple(first.pois), **query))
    assert [*first.pois, *second.pois] == whole.pois[: 2 * k].tolist()
    assert first.more == (len(whole.pois) > k)


@seeded
@given(st.lists(st.sampled_from([-np.inf, -1, 0, 0.5, 2])), st.integers(1, 12))
def test_best_is_a_stable_sort_without_the_excluded(scores, count):
    rows = sorted((r for r, s in enumerate(scores) if s > -np.inf), key=lambda r: -scores[r])
    assert top_k(np.float32(scores), count).tolist() == rows[:count]
