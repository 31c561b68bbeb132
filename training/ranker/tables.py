"""Builds a model, but for its rankers, from check-ins and their embeddings."""

from dataclasses import replace

import numpy as np

from recommender.catalogue import Catalogue
from recommender.index import build_index
from recommender.model import TRAITS, Model
from recommender.person import person_of
from recommender.policy import Policy
from recommender.selection import best
from training.dataset import Dataset
from training.ranker.neighbours import neighbour_table
from training.ranker.surroundings import surroundings_of
from training.ranker.traits import busy_hours, place_traits

TRENDING = 24
_INDEX_QUERIES = 1000


def count_visitors(data: Dataset) -> np.ndarray:
    return np.bincount(data.poi[data.first_visit], minlength=data.n_pois)


def catalogue_of(data: Dataset, policy: Policy) -> Catalogue:
    """As a service that holds just these check-ins would have it."""
    catalogue = Catalogue(policy)
    catalogue.update(replace(data.places, visitors=count_visitors(data)))
    return catalogue


def build_model(data: Dataset, user_vectors: np.ndarray, poi_vectors: np.ndarray) -> Model:
    if not len(data):
        return Model.blank()
    visitors, surroundings = count_visitors(data), surroundings_of(data.places)
    seen = user_vectors.any(axis=1)
    starts, neighbours, weights = neighbour_table(data, visitors, surroundings)
    traits = place_traits(data, visitors, surroundings, poi_vectors)
    lately = traits[:, TRAITS.index("lately")]
    trending = best(lately, TRENDING)
    model = Model(
        user_keys=data.user_keys[seen].astype(np.int64),
        user_vectors=user_vectors[seen],
        poi_vectors=poi_vectors.copy(),
        index_bytes=np.zeros(0, np.uint8),  # built below, for searches that need the rest
        neighbour_starts=starts,
        neighbour_pois=neighbours,
        neighbour_weights=weights,
        traits=traits,
        trending=trending[lately[trending] > 0],
        hours=busy_hours(data),
    )
    return replace(model, index_bytes=build_index(poi_vectors, _typical_searches(data, model)))


def _typical_searches(data: Dataset, model: Model) -> np.ndarray:
    users, scratch = np.flatnonzero(np.diff(data.starts)), np.zeros(data.n_pois, np.uint32)
    some = users[:: max(1, len(users) // _INDEX_QUERIES)]
    return np.array([person_of(data.history(user), model, scratch).taste for user in some])
