"""Lists fit the hour, the place and the person, and can be neither gamed nor seen through."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.city import city, city_recommender, trained_city
from wherenext.recommender.groups import GROUPS
from wherenext.recommender.model import MIN_SUPPORT, Model
from wherenext.recommender.neighbours import KINDS, LINK_KINDS
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.trends import DAY, YOUNG_PER_DAY
from wherenext.recommender.types import History, Query, Reason, opinion_of
from wherenext.training.credibility import weigh
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.poi_stats import dead_pois
from wherenext.training.split import visits

USERS = range(0, 300, 5)
MIDDLE = (46.004, -8.0)
SATURDAY = 1_749_254_400  # the first after the city's check-ins, at midnight


@pytest.fixture
def recommender():
    return city_recommender()


def lists(recommender, query, histories=None):
    histories = histories or [city().history(user) for user in USERS]
    return [recommender.recommend(history, query) for history in histories]


def share_of_group(recommender, rankings, group):
    pois = np.concatenate([ranking.pois for ranking in rankings])
    return np.mean(recommender.catalogue.group[pois] == GROUPS.index(group))


def share_with(poi, rankings):
    return np.mean([poi in ranking.pois for ranking in rankings])


def of_category(name):
    return np.flatnonzero(np.array(city().pois.category) == name)


@pytest.mark.parametrize("histories", [None, [History.of()]])
def test_the_hour_is_learned_even_with_opening_hours_ignored(recommender, histories):
    def nightlife(hour):
        query = Query(position=MIDDLE, at=SATURDAY + 3600 * hour, include_closed=True)
        return share_of_group(recommender, lists(recommender, query, histories), "nightlife")

    assert nightlife(9.8) < 0.15 and nightlife(21.3) > 0.3


def test_a_rush_by_established_users_shows_and_one_by_new_accounts_does_not(recommender):
    catalogue, trends = recommender.catalogue, recommender.retriever.trends
    bars = of_category("Pub")
    real, fake = bars[np.argsort(catalogue.visitors[bars])[len(bars) // 3 :][:2]]
    times = np.full(50, trends.clock.until + 60)
    query = Query(at=times[0] + 8 * 3600, include_closed=True)
    before = lists(recommender, query)
    for poi, age in ((real, 60 * DAY), (fake, 3600)):
        trends.add(np.full(50, poi), times, np.full(50, age))
    after = lists(recommender, query)
    assert share_with(fake, after) - share_with(fake, before) < 0.05
    assert share_with(real, after) - share_with(real, before) > 0.2
    assert any(Reason.TRENDING in one.reasons[one.pois == real] for one in after)


def test_training_counts_only_a_few_of_the_accounts_made_in_a_day():
    data, target, fakes = city(), of_category("Pub")[0], 50
    users = np.arange(data.n_users, data.n_users + fakes)
    attacked = Dataset(
        np.append(data.user, users).astype(np.int32),
        np.append(data.poi, np.full(fakes, target)).astype(np.int32),
        np.append(data.time, SATURDAY + np.arange(fakes)),
        np.append(data.count, np.ones(fakes, np.int32)),
        np.arange(users[-1] + 1),
        data.pois,
    )
    assert np.count_nonzero(weigh(attacked).credible.user >= users[0]) == YOUNG_PER_DAY


def shows_through(model, rare):
    learned = np.repeat(np.arange(len(model.neighbour_starts) - 1), np.diff(model.neighbour_starts))
    is_learned = learned % KINDS != list(LINK_KINDS).index("geo")
    ends = rare[learned // KINDS] | rare[model.neighbour_pois]
    return model.poi_vectors[rare].any() or (ends & is_learned).any()


def test_nothing_is_learned_about_a_place_with_too_few_visitors(recommender):
    rare = recommender.catalogue.visitors < MIN_SUPPORT
    assert rare.any() and not shows_through(trained_city().model, rare)


def test_a_model_of_the_first_format_is_served_without_what_one_person_taught_it(recommender):
    from tests.releases.test_releases import first_model

    old, visitors = Model.from_arrays(first_model()), recommender.catalogue.visitors[:160]
    assert shows_through(old, visitors < MIN_SUPPORT)
    served = Recommender(recommender.catalogue, old).retriever.model
    assert not shows_through(served, visitors < MIN_SUPPORT)


def test_ratings_steer_towards_a_kind_of_place_and_away_from_it(recommender):
    bars = of_category("Cocktail Bar")[:5]

    def nightlife(stars):
        history = History.of(bars, opinions=dict.fromkeys(bars, opinion_of(stars)))
        return share_of_group(recommender, lists(recommender, Query(), [history]), "nightlife")

    assert nightlife(1) == 0 and nightlife(5) >= 0.6


def test_likes_alone_make_a_list_personal_but_not_those_of_a_private_place(recommender):
    def after_liking(pois):
        return recommender.recommend(History.of(opinions=dict.fromkeys(pois, 1.5)), Query())

    assert share_of_group(recommender, [after_liking(of_category("Gym")[:3])], "sport") >= 0.5
    assert after_liking(of_category("Home (private)")[:1]).strategy == "popular"


def test_three_picks_with_one_tag_bring_more_of_it(recommender):
    vegan = recommender.catalogue.eligible(History.of(), Query(tags=("vegan",)))
    picks = [poi for poi in of_category("Pizzeria") if vegan[poi]][:3]
    found = recommender.recommend(History.of(picks), Query()).pois
    assert vegan[found].mean() > 2 * vegan.mean()


def test_a_travellers_list_follows_them(recommender):
    first = city().n_pois
    abroad = [PoiRow(first + n, -33.9 + n / 1000, 151.2, "Café", name=f"C{n}") for n in range(12)]
    recommender.catalogue.update(PoiTable.from_rows(abroad))
    for user in USERS:
        home = city().history(user)
        history = History.of([*home.pois, first], [*home.times, SATURDAY], user=home.user)
        assert (recommender.recommend(history, Query()).pois > first).all()
    # After a long silence they are taken to be home again.
    recommender.retriever.trends.add(np.zeros(1, int), np.array([SATURDAY + 9 * DAY]), np.ones(1))
    assert (recommender.recommend(history, Query()).pois < first).any()


def test_new_places_get_a_small_share_and_none_takes_it_all(recommender):
    first, pois = city().n_pois, city().pois
    new = [PoiRow(first + n, pois.lat[n], pois.lon[n], "Pub", name=f"N{n}") for n in range(60)]
    recommender.catalogue.update(PoiTable.from_rows(new))
    shown = np.concatenate([one.pois for one in lists(recommender, Query(k=30))])
    assert 0.005 < np.mean(shown >= first) < 0.1
    assert len(set(shown[shown >= first])) >= 5


@pytest.mark.parametrize("trained", [True, False])
def test_similar_places_are_of_a_kindred_kind(recommender, trained):
    recommender = recommender if trained else Recommender(recommender.catalogue, None)
    group = recommender.catalogue.group
    for poi in np.flatnonzero(recommender.catalogue.listing.listed)[:40]:
        found = recommender.similar(poi, History.of(), Query(k=5)).pois
        assert (group[found] == group[poi]).all()


def test_reasons_are_true_and_name_only_what_is_fit_to_print(recommender):
    catalogue, been = recommender.catalogue, visits(city()).tocsc()
    for user in USERS:
        history = city().history(user)
        for one in (
            recommender.recommend(history, Query(k=200, include_unlisted=True)),
            recommender.next(history, Query(include_visited=True)),
        ):
            named = one.reason_pois[one.reason_pois >= 0]
            assert not {city().pois.category[poi] for poi in named} & {"Home (private)", "Office"}
            assert (catalogue.visitors[one.pois[one.reasons == Reason.POPULAR]] >= 3).all()
            other = (one.reason_pois >= 0) & (one.reason_pois != one.pois)
            assert (catalogue.chain[one.pois] != catalogue.chain[one.reason_pois])[other].all()
            liked = one.reasons == Reason.SIMILAR_TASTE
            assert (been[:, one.pois[liked]] * been[:, one.reason_pois[liked]]).sum(axis=0).all()


@pytest.mark.parametrize(
    ("name", "tags", "nameable"),
    [
        ("Hope Fertility Clinic", None, False),
        ("St Mary's Church", None, False),
        ("Rick's Strip Club", None, False),
        ("Kiln", ["LGBTQ"], False),
        ("Kiln", ["vegan"], True),
    ],
)
def test_a_telling_name_or_tag_keeps_a_place_out_of_reasons(recommender, name, tags, nameable):
    key, catalogue = city().n_pois, recommender.catalogue
    catalogue.update(PoiTable.from_rows([PoiRow(key, *MIDDLE, "Bar", name=name, tags=tags)]))
    assert catalogue.listing.listed[key] and catalogue.listing.nameable[key] == nameable


def test_a_tour_uses_its_distance_and_finds_each_stop_open(recommender):
    catalogue, walked = recommender.catalogue, []
    for user in USERS:
        query = Query(k=4, position=MIDDLE, at=SATURDAY + 16.5 * 3600)
        tour = recommender.tour(city().history(user), query, 3)
        walked.append(tour.legs_km.sum())
        for stop, arrival in zip(tour.pois[:, None], tour.arrivals, strict=True):
            assert len(catalogue.open_only(stop, arrival))
    assert np.median(walked) > 2


def test_a_past_event_is_dead_until_someone_checks_in_again(recommender):
    data = city()
    early = data.time < data.time.min() + 3 * DAY
    event = of_category("Pub")[0]
    data = replace(data, poi=np.where(early & (data.user < 40), event, data.poi))
    data = data.select((data.poi != event) | early)
    tables = {**recommender.model.tables, "dead": dead_pois(data)}
    catalogue, only = recommender.catalogue, Query(k=1000)
    catalogue.checkins[event] = tables["dead"][event, 0]
    recommender = Recommender(catalogue, replace(recommender.model, tables=tables))
    assert event not in recommender.recommend(History.of(), only).pois
    assert event in recommender.recommend(History.of(), replace(only, include_unlisted=True)).pois
    catalogue.checkins[event] += 1
    assert event in recommender.recommend(History.of(), only).pois
