"""Lists follow the live history and catalogue."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.city import city, city_recommender
from wherenext.recommender.geo import distance_km, to_points
from wherenext.recommender.model import Model
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import History, Query

USERS = range(0, 200, 5)


@pytest.fixture
def recommender():
    return city_recommender()


def position_of(poi):
    return city().pois.lat[poi], city().pois.lon[poi]


def test_one_checkin_changes_more_than_what_is_left_out(recommender):
    changed = 0
    for user in USERS:
        history = city().history(user)
        before = recommender.recommend(history, Query(k=60)).pois
        times = [*history.times, history.times[-1] + 60]
        longer = History.of([*history.pois, before[-1]], times, user=history.user)
        changed += set(recommender.recommend(longer, Query()).pois) != set(before[:10])
    assert changed > len(USERS) / 2


def test_a_newcomer_with_three_places_of_a_kind_gets_more_of_it(recommender):
    catalogue = recommender.catalogue
    kinds, sizes = np.unique(catalogue.category[catalogue.listing.listed], return_counts=True)
    shares = []
    for kind in kinds[sizes >= 15]:
        picks = np.flatnonzero(catalogue.category == kind)[:3]
        found = recommender.recommend(History.of(picks, verified=False), Query())
        assert found.strategy == "personalized"
        shares.append(np.mean(catalogue.category[found.pois] == kind))
    assert np.mean(shares) > 0.3


def test_a_place_added_after_training_is_ranked_by_position_and_category(recommender):
    new, visited = city().n_pois, int(np.flatnonzero(recommender.catalogue.listing.listed)[0])
    lat, lon = position_of(visited)
    twin = PoiRow(new, lat + 1e-4, lon, city().pois.category[visited], name="Twin")
    recommender.catalogue.update(PoiTable.from_rows([twin, PoiRow(new + 1, lat + 5, lon, "Other")]))
    found = recommender.recommend(History.of([visited]), Query(k=50)).pois
    assert new in found
    assert new + 1 not in found


def test_a_traveller_gets_the_city_that_they_stand_in(recommender):
    first = city().n_pois
    abroad = [
        PoiRow(first + n, -33.9 + n / 1000, 151.2, "Café", name=f"Café {n}") for n in range(12)
    ]
    recommender.catalogue.update(PoiTable.from_rows(abroad))
    for user in USERS:
        found = recommender.recommend(city().history(user), Query(position=(-33.9, 151.2)))
        assert (found.pois >= first).all()


def test_a_history_may_be_ahead_of_the_catalogue(recommender):
    ahead = History.of([3, 10**6], dismissed=[10**6 + 1])
    expected = recommender.recommend(History.of([3]), Query()).pois
    assert recommender.recommend(ahead, Query()).pois.tolist() == expected.tolist()


def test_old_favourites_come_back_on_request(recommender):
    for user in USERS:
        history = city().history(user)
        found = recommender.recommend(history, Query(include_visited=True))
        assert np.isin(found.pois, history.visited).any()


def test_the_next_place_depends_on_the_hour(recommender):
    differ = 0
    for user in USERS:
        history = city().history(user)
        hours = history.times[-1] + 3600 * np.array([12, 24])
        early, late = (
            recommender.next(history, Query(k=1, include_visited=True, at=at)).pois[0]
            for at in hours
        )
        differ += early != late
    assert differ > len(USERS) / 3


def test_diversity_spreads_a_list_over_categories(recommender):
    def kinds(diversity):
        lists = (
            recommender.recommend(city().history(u), Query(diversity=diversity)) for u in USERS
        )
        return np.mean([len(set(recommender.catalogue.category[one.pois])) for one in lists])

    assert kinds(0) < kinds(0.3) < kinds(1)


@pytest.mark.parametrize("max_km", [0.5, 3, 20])
def test_a_tour_keeps_to_its_distance(recommender, max_km):
    for user in USERS:
        start = position_of(user)
        tour = recommender.tour(city().history(user), Query(k=4, position=start), max_km)
        path = np.vstack([to_points(*start), recommender.catalogue.points[tour.pois]])
        assert np.allclose(tour.legs_km, distance_km(path[:-1], path[1:]))
        assert tour.legs_km.sum() <= max_km + 1e-9
        assert len(set(tour.pois)) == len(tour.pois)
        assert len(tour.pois) == 4 or max_km < 3


def test_a_model_survives_being_arrays(recommender):
    copy = Recommender(recommender.catalogue, Model.from_arrays(recommender.model.to_arrays()))
    for ask in (
        lambda r, h: r.recommend(h, Query()),
        lambda r, h: r.next(h, Query(include_visited=True)),
    ):
        ours, theirs = (ask(one, city().history(1)) for one in (recommender, copy))
        assert ours.scores.tolist() == theirs.scores.tolist()
    assert not replace(copy.model, user_vectors=copy.model.user_vectors * np.nan).is_finite()
