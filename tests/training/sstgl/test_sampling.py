import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.training.sstgl.tiny import dataset, dense_temporal, villages
from wherenext.recommender.pois import PoiRow
from wherenext.training.sstgl.config import SstglConfig
from wherenext.training.sstgl.sampling import Edges, Pretext
from wherenext.training.sstgl.similarity import Similarity
from wherenext.training.sstgl.views import Views, usable_variants

checkins = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 7), st.none() | st.integers(-9, 9)), max_size=25
).map(lambda rows: sorted(rows, key=lambda row: (row[0], -99 if row[2] is None else row[2])))


@settings(max_examples=80, derandomize=True, deadline=None)
@given(checkins, st.permutations(range(8)))
def test_places_are_similar_in_time_if_one_user_visited_both_within_the_window(rows, order):
    data, pois = dataset(rows, 8), np.array(order)
    similarity, literal = Similarity.temporal(data, 2), dense_temporal(data, 2)
    block = similarity.between(pois[:5], pois[2:]).toarray()
    assert (block == literal[np.ix_(pois[:5], pois[2:])]).all()
    drawn = similarity.sample(pois, np.random.default_rng(0))
    assert (literal[pois, drawn] | (drawn == pois)).all()


def test_places_are_similar_in_space_by_cell_or_else_by_region():
    places = [
        PoiRow(0, 40.7300, -74.0000, region="a"),
        PoiRow(1, 40.7301, -74.0001, region="b"),
        PoiRow(2, 40.7600, -73.9900, region="a"),
        PoiRow(3, region="a"),
        PoiRow(4, region="a"),
        PoiRow(5),
        PoiRow(6),
    ]
    data, pois = dataset([], places), np.arange(7)
    fine, coarse = (Similarity.spatial(data.pois, pois, precision) for precision in (6, 3))
    assert fine.sample(pois, np.random.default_rng(0)).tolist() == [1, 0, 2, 4, 3, 5, 6]
    assert coarse.between(pois[:1], pois).indices.tolist() == [0, 1, 2]


@pytest.mark.parametrize("ratio_of", ["edges", "implicit"])
@pytest.mark.parametrize("variant", ["sep", "tep"])
def test_a_view_adds_only_implicit_edges(variant, ratio_of):
    data = villages(users=12, visits=5)
    edges = Edges(data)
    config = SstglConfig(
        variant=variant, ratio_of=ratio_of, drop_ratio=0, spatial_ratio=0.5, temporal_ratio=0.5
    )
    view = Views(data, edges, config).draw(np.random.default_rng(0)).toarray()
    real = edges.matrix.toarray()
    same_cell = data.pois.lat[:, None] == data.pois.lat
    implicit = real @ (same_cell if variant == "sep" else dense_temporal(data, 2)) & ~real
    assert view[real].all()
    assert not (view & ~real & ~implicit).any()
    assert 0 < view[implicit].mean() < 0.75


@pytest.mark.parametrize("variant", ["sep", "tep"])
def test_as_published_sep_and_tep_keep_every_real_edge(variant):
    edges = Edges(data := villages())
    published, ours = (
        Views(data, edges, preset(variant=variant)).draw(np.random.default_rng(0))
        for preset in (SstglConfig.paper, SstglConfig)
    )
    assert (published < edges.matrix).nnz == 0 < (published > edges.matrix).nnz
    assert (ours < edges.matrix).nnz > 0


@pytest.mark.parametrize("preset", [SstglConfig, SstglConfig.paper])
@pytest.mark.parametrize("variant", ["sgl", "scl", "tcl"])
def test_the_other_variants_only_drop_edges(variant, preset):
    edges = Edges(data := villages())
    config = preset(variant=variant, drop_ratio=0.3)
    view = Views(data, edges, config).draw(np.random.default_rng(0))
    assert (view > edges.matrix).nnz == 0
    assert view.nnz / len(edges) == pytest.approx(0.7, abs=0.05)


def test_scl_takes_positives_from_the_cell_and_a_share_of_places_outside_it_as_negatives():
    edges = Edges(data := villages())
    config = SstglConfig(variant="scl", positives=3, negative_share=0.25)
    task = Pretext(edges, Views(data, edges, config).similarities, config)
    contrast = task.pois(np.random.default_rng(0))
    cell = np.concatenate([np.zeros(data.n_users), data.pois.lat])
    assert (cell[contrast.positives] == cell[contrast.anchors]).all()
    assert (contrast.positives == contrast.anchors).sum(axis=1).tolist() == [120, 0, 0]
    assert len(contrast.others) == 30
    assert (
        contrast.false_negatives == (cell[contrast.anchors][:, None] == cell[contrast.others])
    ).all()


def test_a_negative_is_a_place_that_the_user_has_not_visited():
    edges = Edges(villages(count=1, visits=15))
    negatives = edges.unvisited(edges.user, np.random.default_rng(0))
    assert not edges.matrix[edges.user, negatives].any()


def test_an_epoch_covers_every_edge():
    edges = Edges(villages())
    assert len(np.unique(edges.batches(7, 32, np.random.default_rng(0)))) == len(edges)


def test_a_variant_is_usable_only_with_its_similarity():
    regions = [PoiRow(key, region="north") for key in range(2)]
    untimed, timed = [(0, 0, None), (0, 1, None)], [(0, 0, 0), (0, 1, 1)]
    found = [
        usable_variants(data, SstglConfig())[2:]
        for data in (dataset(untimed, 2), dataset(untimed, regions), dataset(timed, 2))
    ]
    assert found == [[], ["sep", "scl", "step"], ["tep", "tcl", "step"]]
