"""A stored model is matched to today's features by name, or refused."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.city import trained_city
from wherenext.recommender.features.registry import FEATURES
from wherenext.recommender.model import Model
from wherenext.recommender.types import UnusableModel


@pytest.fixture
def arrays():
    return trained_city().model.to_arrays()


def with_features(arrays, columns):
    parts = (f"ranker.{part}" for part in ("features", "linear", "hidden", "bounds"))
    return arrays | {part: arrays[part][..., columns] for part in parts}


def test_a_ranker_with_fewer_features_in_another_order_scores_by_name(arrays):
    rng = np.random.default_rng(0)
    missing, *kept = rng.permutation(len(FEATURES))
    features = rng.normal(size=(len(FEATURES), 50)).astype(np.float32)
    scores = Model.from_arrays(with_features(arrays, kept)).ranker.score(features)
    whole = trained_city().model.ranker
    features[missing] = 0
    whole = replace(whole, bounds=np.where(np.arange(len(FEATURES)) == missing, 0, whole.bounds))
    assert np.allclose(scores, whole.score(features), atol=1e-4)


def test_a_table_is_read_by_the_names_of_its_columns(arrays):
    stats, columns = arrays["poi_stats"], arrays["poi_stats.columns"]
    stored = arrays | {"poi_stats": stats[:, :0:-1], "poi_stats.columns": columns[:0:-1]}
    loaded = Model.from_arrays(stored).tables["poi_stats"]
    assert not loaded[:, 0].any()
    assert np.array_equal(loaded[:, 1:], stats[:, 1:])


def test_an_unknown_feature_is_refused_by_name(arrays):
    arrays["ranker.features"] = np.array(["weather.rain", *FEATURES[1:]])
    with pytest.raises(UnusableModel, match=r"weather\.rain"):
        Model.from_arrays(arrays)


@pytest.mark.parametrize(
    "name", ["ranker.linear", "ranker.hidden", "user_vectors", "poi_vectors", "neighbour_pois"]
)
def test_an_array_that_does_not_fit_is_refused(arrays, name):
    with pytest.raises(UnusableModel, match="fit"):
        Model.from_arrays(arrays | {name: arrays[name][:-1]})
