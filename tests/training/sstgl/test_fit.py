"""Fits run in a child, since other tests load faiss into this process."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from tests.training.sstgl.tiny import dataset, villages
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.training.process import TorchProcess
from wherenext.training.split import Split
from wherenext.training.sstgl.config import VARIANTS, SstglConfig
from wherenext.training.sstgl.fit import Validation

SPLIT = Split.by_time(villages())
QUICK = SstglConfig(dimensions=16, max_epochs=4)
POOR = QUICK.model_dump() | {"layers": 0, "max_epochs": 1, "learning_rate": 0.002, "variant": "sep"}


@pytest.fixture(scope="module")
def torch():
    with TorchProcess() as process:
        yield process


@pytest.fixture
def fit(torch):
    return lambda *args, **kwargs: torch.call("wherenext.training.sstgl.fit:fit", *args, **kwargs)


def held_out_recall(embeddings):
    return Validation(SPLIT.before_test, SPLIT.test, QUICK).recall(embeddings)


@pytest.mark.parametrize(
    "config",
    [*(QUICK.replace(variant=variant) for variant in VARIANTS), SstglConfig.paper(max_epochs=8)],
    ids=[*VARIANTS, "paper"],
)
def test_every_variant_learns_who_lives_where(fit, config):
    assert held_out_recall(fit(SPLIT.train, config)) > 0.9  # chance is 0.18


def test_links_alone_place_users_who_share_nothing(fit):
    places = [PoiRow(key, 40.0 + key // 60, 10 + key / 10_000) for key in range(120)]
    loners = dataset([(key // 3, key, None) for key in range(120)], places)
    at_home = {}
    for links in (True, False):
        scores = fit(loners, QUICK.replace(variant="lightgcn", links=links)).scores(np.arange(40))
        best = np.argsort(-scores)[:, 3:8]  # after their own three
        at_home[links] = np.mean(best // 60 == np.arange(40)[:, None] // 20)
    assert at_home[True] > 0.95 and at_home[False] < 0.7


def test_a_seed_gives_the_same_model_twice(fit):
    data = villages(users=600, count=10, size=100)
    first, again, other = (fit(data, QUICK.replace(seed=seed), epochs=2) for seed in (1, 1, 2))
    assert np.array_equal(first.pois, again.pois) and np.array_equal(first.users, again.users)
    assert not np.array_equal(first.pois, other.pois)


def test_places_that_nobody_visited_change_nothing(fit):
    data = villages()
    places = [PoiRow(key, 40.0 + key // 60, 10.0) for key in range(3 * data.n_pois)]
    sparse = Split.by_time(replace(data, poi=3 * data.poi, pois=PoiTable.from_rows(places)))
    plain, padded = (fit(split.train, QUICK, split.validation) for split in (SPLIT, sparse))
    assert np.array_equal(padded.pois[::3], plain.pois) and padded.curve == plain.curve
    assert not padded.pois[1::3].any()


def test_it_stops_early_and_keeps_the_best_epoch(fit):
    config = QUICK.replace(max_epochs=100, patience=2, stop_cutoff=5)
    found = fit(SPLIT.train, config, SPLIT.validation)
    assert len(found.curve) == found.best_epoch + 2
    best = max(epoch["recall"] for epoch in found.curve)
    assert Validation(SPLIT.train, SPLIT.validation, config).recall(found) == best


def test_a_warm_start_keeps_what_was_learnt_and_learns_new_users(fit):
    draft = fit(SPLIT.train.select(SPLIT.train.user > 0), QUICK)
    assert not draft.users[0].any()
    warm, cold = (fit(SPLIT.train, QUICK, start=start, epochs=1) for start in (draft, None))
    assert warm.curve[0]["loss"] < cold.curve[0]["loss"]
    assert warm.scores(np.array([0])).argmax() < 20


@pytest.mark.parametrize("variant", ["step", "scl", "tcl"])
@pytest.mark.parametrize(
    "data",
    [
        dataset([], 0),
        dataset([], 3, users=2),
        dataset([(0, 0, 0)], 1),
        dataset([(0, 0, None), (0, 1, None), (2, 1, None)], 3),
        dataset([(0, 0, 0), (0, 1, 0), (1, 1, 0)], [PoiRow(key, region="a") for key in range(2)]),
    ],
    ids=["nothing", "no check-ins", "one", "no times or positions", "all alike"],
)
def test_any_data_gives_finite_vectors_and_zeros_for_the_unseen(fit, data, variant):
    found = fit(data, QUICK.replace(variant=variant), data, epochs=1)
    assert np.isfinite(found.weights).all() and np.isfinite([e["loss"] for e in found.curve]).all()
    assert np.flatnonzero(found.users.any(axis=1)).tolist() == np.unique(data.user).tolist()
    assert np.flatnonzero(found.pois.any(axis=1)).tolist() == np.unique(data.poi).tolist()


def test_cuda_gives_the_same_model(torch, fit):
    if not torch.call("torch.cuda:is_available"):
        pytest.skip("no GPU")
    cpu, cuda = (fit(SPLIT.train, QUICK.replace(device=each), epochs=1) for each in ("cpu", "auto"))
    np.testing.assert_allclose(cuda.pois, cpu.pois, atol=0.01)


@pytest.mark.parametrize(
    "wrong",
    [{"temperature": 0}, {"drop_ratio": 1}, {"variant": "x"}, {"l2_weight": "nan"}, {"tau": 1}],
)
def test_a_wrong_setting_is_refused(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        QUICK.replace(**wrong)


def test_tuning_repairs_bad_defaults_and_leaves_explicit_settings_alone(torch):
    # Not among the fields that count as set, as a default would not be.
    poor = QUICK.model_construct({"dimensions", "max_epochs", "variant"}, **POOR)
    best = torch.call(
        "wherenext.training.tuning:search", SPLIT.train, SPLIT.validation, poor, trials=5
    )
    assert best.layers > 0
    assert (best.dimensions, best.variant) == (16, "sep")


def test_tuning_keeps_the_links_whichever_variant_it_chooses(torch):
    poor = QUICK.model_construct({"dimensions", "max_epochs"}, **POOR | {"variant": "step"})
    best = torch.call(
        "wherenext.training.tuning:search", SPLIT.train, SPLIT.validation, poor, trials=3
    )
    assert best.variant != "step" and best.linked


def test_tuning_keeps_the_settings_when_time_or_data_runs_out(torch):
    endless, stages = QUICK.replace(max_epochs=10**9, patience=10**9), []
    tune = "wherenext.training.tuning:tune"
    assert (
        torch.call(tune, SPLIT.data, endless, 0.3, progress=lambda *a: stages.append(a)) == endless
    )
    assert stages[-1][1] >= 1
    assert torch.call(tune, dataset([(0, 0, 0)], 1), QUICK, 600) == QUICK
