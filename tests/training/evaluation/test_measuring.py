import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from tests.training.sstgl.tiny import dataset, villages
from wherenext.recommender.types import History
from wherenext.training.evaluation.baselines import ItemKnn, Popularity
from wherenext.training.evaluation.metrics import by_activity, by_popularity, measure
from wherenext.training.evaluation.topk import top_k
from wherenext.training.split import TEST, TRAIN, UNUSED, VALIDATION, Split, new_visits, visits

RANKINGS = np.array([[1, 5, 2], [4, -1, -1]])
TARGETS = csr_array(np.array([[0, 1, 1, 1, 1, 0], [1, 0, 0, 0, 1, 0]], dtype=bool))


def test_the_metrics_of_a_worked_example():
    second, third = 1 / math.log2(3), 1 / 2
    assert measure(RANKINGS, TARGETS, (3,)) == pytest.approx(
        {
            "recall@3": (2 / 4 + 1 / 2) / 2,
            "map@3": ((1 + 2 / 3) / 3 + 1 / 2) / 2,
            "ndcg@3": ((1 + third) / (1 + second + third) + 1 / (1 + second)) / 2,
            "coverage@3": 4 / 6,
        }
    )


def test_recall_by_group():
    assert by_activity(RANKINGS, TARGETS, np.array([3, 9])) == {"3": 0.5, "4–9": 0.5}
    visitors = np.array([0, 7, 7, 0, 7, 2])
    assert by_popularity(RANKINGS, TARGETS, visitors) == pytest.approx({"0": 0, "1–7": 5 / 6})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 400), st.integers(1, 12), st.floats(0, 1), st.integers(0, 99))
def test_top_k_agrees_with_a_full_sort(width, k, ruled_out, seed):
    rng = np.random.default_rng(seed)
    scores = np.where(rng.random((3, width)) < ruled_out, -np.inf, rng.random((3, width)))
    for row, found in zip(scores, top_k(scores, k), strict=True):
        expected = [column if row[column] > -np.inf else -1 for column in np.argsort(-row)[:k]]
        assert found.tolist() == expected


def test_first_visits_are_split_70_10_20_and_revisits_follow_them():
    pois = [0, 1, 2, 3, 4, 5, 6, 0, 7, 1, 8, 2, 9]
    rows = [(0, poi, hour) for hour, poi in enumerate(pois)] + [(1, poi, poi) for poi in range(9)]
    split = Split.by_time(dataset(rows, 10))
    assert split.part.tolist() == [TRAIN] * 8 + [VALIDATION] * 2 + [TEST] * 3 + [UNUSED] * 9
    users, targets = new_visits(split.before_test, split.test)
    assert (users.tolist(), targets.indices.tolist()) == ([0], [8, 9])


def test_files_with_no_validation_part_give_up_the_newest_of_their_training_part():
    data = dataset([(0, poi, None) for poi in range(12)], 12)
    split = Split.given(data, np.array([TRAIN] * 10 + [TEST] * 2))
    assert split.part.tolist() == [TRAIN] * 8 + [VALIDATION] * 2 + [TEST] * 2


def test_popularity_counts_people_and_skips_visited_places():
    data = dataset([(0, 0, 0), (0, 0, 1), (0, 0, 2), (0, 1, 3), (1, 1, 0)], 3)
    assert Popularity(data).rank(History.of(), 4).tolist() == [1, 0, 2, -1]
    assert Popularity(data).rankings(np.array([1]), 2).tolist() == [[0, 2]]


def test_item_knn_sums_cosine_similarities():
    data = villages(users=30, count=2)
    columns = visits(data).toarray() / np.sqrt(visits(data).sum(axis=0))
    scores = (columns.T @ columns)[[3, 25]].sum(axis=0)
    scores[[3, 25]] = -1
    found = ItemKnn(data).rank(History.of([3, 25, 3]), 10)
    assert scores[found] == pytest.approx(np.sort(scores)[:-11:-1])
