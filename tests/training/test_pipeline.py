"""A whole training run, on rich data and on poor."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.city import QUICK, city, city_recommender, city_split, trained_city
from wherenext.recommender.neighbours import KINDS, LINK_KINDS
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import Query
from wherenext.training import holdout
from wherenext.training.evaluation.baselines import ItemKnn, Popularity
from wherenext.training.evaluation.metrics import recall
from wherenext.training.evaluation.replay import replay, replay_in_context
from wherenext.training.pipeline import rankings, train
from wherenext.training.process import TorchProcess
from wherenext.training.ranker.build_model import catalogue_of, count_visitors
from wherenext.training.ranker.covisits import RIDGE, covisit_weights
from wherenext.training.split import new_visits


def test_the_product_beats_the_baselines_on_places_that_it_has_not_seen_visited():
    users, targets = new_visits(city(), city_split().test)
    ours = recall(rankings(city_recommender(), city(), users, 20), targets, 20)
    for baseline in (Popularity, ItemKnn):
        assert ours > 1.1 * recall(baseline(city()).rankings(users, 20), targets, 20)
    assert trained_city().model.ranker and trained_city().model.next_ranker
    assert trained_city().metrics["ratio_to_popularity"] > 1.1


def test_it_learns_from_nothing_but_who_went_where():
    bare = PoiTable.from_rows(PoiRow(key) for key in range(city().n_pois))
    data = replace(city(), pois=bare, time=np.full(len(city()), np.nan))
    model = train(data, QUICK, Policy()).model
    users, targets = new_visits(city(), city_split().test)
    found = rankings(Recommender(catalogue_of(data, Policy()), model), data, users, 20)
    assert model.is_finite()
    assert recall(found, targets, 20) > recall(Popularity(data).rankings(users, 20), targets, 20)


@pytest.mark.parametrize("checkins", [0, 1, 300])
def test_too_little_data_still_gives_full_lists(checkins):
    data = city().select(np.arange(len(city())) < checkins)
    model = train(data, QUICK, Policy()).model
    recommender = Recommender(catalogue_of(data, Policy()), model)
    assert model.is_finite() and model.ranker is None
    assert len(recommender.recommend(city().history(0), Query()).pois) == 10
    assert len(recommender.next(city().history(0), Query(include_visited=True)).pois) == 10


def test_covisit_weights_solve_the_ridge_regression():
    data = city().select(city().poi < 40)
    visits = np.zeros((data.n_users, data.n_pois))
    visits[data.user, data.poi] = 1
    visits *= (visits.sum(axis=1, keepdims=True) / 30 + 1e-9) ** -0.25
    poi = int(visits.sum(axis=0).argmax())
    gram = visits.T @ visits
    others = np.setdiff1d(np.flatnonzero(gram[poi]), [poi])
    exact = np.linalg.solve(
        gram[np.ix_(others, others)] + RIDGE * np.eye(len(others)), gram[poi, others]
    )
    found = covisit_weights(data, count_visitors(data)).toarray()[others, poi]
    assert np.allclose(found, exact, atol=2e-3)


def test_replay_predicts_each_checkin_before_it_arrives():
    tables = replay(city().select(city().user < 120), QUICK, Policy())
    new, following = tables["New places: all users"], tables["Next place"]
    assert new["wherenext"]["acc@20"] > new["popularity"]["acc@20"]
    assert following["most visited"]["acc@1"] < following["wherenext"]["acc@1"] < 0.95


def test_replay_in_context_beats_popularity_in_every_situation():
    tables = replay_in_context(city().select(city().user < 120), QUICK, Policy())
    assert list(tables) == ["Feed", "Near", "Outing"]
    for table in tables.values():
        assert table["wherenext"]["acc@10"] > table["popularity"]["acc@10"]


def test_the_gate_compares_the_published_model_on_visits_that_neither_model_saw():
    data, model, catalogue = city(), trained_city().model, catalogue_of(city(), Policy())
    cases = holdout.choose_cases(data, catalogue)
    assert data.user_keys[data.user[cases]].tolist() == model.held_out_users.tolist()
    useless = replace(
        model,
        ranker=replace(model.ranker, linear=-model.ranker.linear, output=-model.ranker.output),
    )
    same, worse = (holdout.measure(data, cases, catalogue, new, model) for new in (model, useless))
    assert (same["compared_users"], same["ratio_to_active_interval"]) == (len(cases), [1, 1])
    assert worse["ratio_to_active_interval"][1] < 0.5

    fewer = data.select(data.time < np.quantile(data.time, 0.98))
    earlier = holdout.choose_cases(fewer, catalogue)
    visits = [
        set(zip(d.user[rows], d.poi[rows], strict=True))
        for d, rows in ((data, cases), (fewer, earlier))
    ]
    assert len(visits[0] & visits[1]) > 0.9 * len(cases)


def test_one_date_on_every_checkin_teaches_no_sequence_and_flatters_no_model():
    by_key = city().select(np.lexsort((city().poi, city().user)))
    trained = train(replace(by_key, time=np.full(len(by_key), 1.7e9)), QUICK, Policy())
    transitions = np.diff(trained.model.neighbour_starts)[
        list(LINK_KINDS).index("transition") :: KINDS
    ]
    assert not transitions.any()
    assert (
        1
        < trained.metrics["ratio_to_popularity"]
        < 2 * trained_city().metrics["ratio_to_popularity"]
    )


def test_an_error_in_the_torch_process_reaches_the_caller():
    with pytest.raises(ValueError, match="invalid literal"), TorchProcess() as torch:
        torch.call("builtins:int", "many")
