import numpy as np
import pytest

from tests.training.sstgl.tiny import dataset, villages
from wherenext.recommender.pois import PoiRow
from wherenext.training.sstgl.config import VARIANTS, SstglConfig
from wherenext.training.sstgl.links import (
    SPATIAL_LINKS,
    nearest_neighbours,
    poi_links,
    recency_weights,
    spatial_links,
    temporal_links,
)


def street(count):
    return [PoiRow(key, 40 + key / 1000, 10.0) for key in range(count)]


def test_of_the_variants_only_step_has_links_unless_asked():
    assert [each for each in VARIANTS if SstglConfig(variant=each).linked] == ["step"]
    assert SstglConfig(variant="lightgcn", links=True).linked
    assert not SstglConfig(links=False).linked and not SstglConfig.paper(variant="step").linked


def test_the_contrast_is_lighter_with_links_unless_it_is_set():
    configs = SstglConfig(), SstglConfig(variant="sep"), SstglConfig(ssl_weight=0, positives=2)
    found = [(each.contrast_weight, each.positive_count) for each in configs]
    assert found == [(0.03, 1), (0.05, 3), (0, 2)]


def test_links_are_symmetric_and_keep_to_the_village():
    data = villages()
    links = poi_links(data, SstglConfig()).toarray()
    assert (links == links.T).all() and not links.diagonal().any()
    assert links[data.pois.lat[:, None] == data.pois.lat].sum() > 0.9 * links.sum()


def test_a_place_links_to_the_nearest_and_reaches_further_for_a_popular_one():
    once, crowd = [(0, poi, None) for poi in range(40)], [(n, 30, None) for n in range(1, 5)]
    links = spatial_links(dataset(once + crowd, street(40)))
    assert links[[0]].indices.tolist() == [*range(1, SPATIAL_LINKS), 30]
    np.testing.assert_allclose(links.sum(axis=1)[[0, 30]], np.sqrt([1, 5]))


def test_a_place_with_no_visitor_or_no_position_has_no_spatial_link():
    data = dataset([(0, poi, None) for poi in (0, 2, 3)], [*street(3), PoiRow(3)])
    assert np.transpose(spatial_links(data).nonzero()).tolist() == [[0, 2], [2, 0]]


def test_places_at_one_position_are_told_apart():
    """Were they not, each search would read them all, and return the same few."""
    km, rows = nearest_neighbours(np.full((40_000, 3), 3678.0), 5)
    assert (rows[:, 0] == np.arange(40_000)).all() and km.max() < 0.001
    assert np.bincount(rows.ravel()).max() < 20


def test_a_temporal_link_counts_each_user_who_went_between_two_places_once():
    there_and_back = [(0, 0, 0), (0, 1, 1), (0, 0, 2), (0, 0, 3), (1, 1, 3), (1, 0, 5)]
    no_moves = [(2, 2, 6), (2, 3, 9), (2, 4, 9), (3, 2, None), (3, 3, None), (3, 4, 1)]
    links = temporal_links(dataset(there_and_back + no_moves, 5), window_hours=2)
    assert (links.nnz, links[0, 1]) == (1, 2)


def test_a_users_newer_places_weigh_more_and_a_revisit_changes_nothing():
    data = dataset([(0, 2, 0), (0, 0, 1), (0, 1, 500), (0, 2, 501)], 3)
    middle, newest, oldest = weights = recency_weights(data, 3).toarray()[0]
    assert [middle / oldest, newest / middle, weights.mean()] == pytest.approx([np.e, np.e, 1])


@pytest.mark.parametrize("hour", [None, 7])
def test_equal_or_unknown_times_weigh_the_same(hour):
    data = dataset([(0, 0, hour), (0, 1, hour), (0, 2, hour), (1, 0, hour)], 3)
    assert recency_weights(data, 3).data == pytest.approx(1)
