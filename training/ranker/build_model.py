"""Builds a model, but for its rankers, from check-ins and their embeddings."""

from dataclasses import replace

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.index import build_index
from wherenext.recommender.model import Model
from wherenext.recommender.policy import Policy
from wherenext.recommender.retriever import Retriever
from wherenext.training.credibility import Evidence
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.item_knn import find_geo_neighbours, neighbour_table
from wherenext.training.ranker.poi_stats import busy_hours, poi_stats

_INDEX_QUERIES = 1000


def count_visitors(data: Dataset) -> np.ndarray:
    return np.bincount(data.poi[data.first_visit], minlength=data.n_pois)


def catalogue_of(data: Dataset, policy: Policy) -> Catalogue:
    """As a service that holds just these check-ins would have it."""
    catalogue, checkins = Catalogue(policy), np.bincount(data.poi, data.count, data.n_pois)
    catalogue.update(replace(data.pois, visitors=count_visitors(data), checkins=checkins))
    return catalogue


def build_model(evidence: Evidence, user_vectors: np.ndarray, poi_vectors: np.ndarray) -> Model:
    data, trends = evidence.credible, evidence.trends
    if not len(data):
        return Model.blank()
    visitors, geo_neighbours = count_visitors(data), find_geo_neighbours(data.pois)
    seen = user_vectors.any(axis=1)
    starts, neighbours, weights = neighbour_table(evidence.shareable, visitors, geo_neighbours)
    hours, group_hours = busy_hours(data)
    model = Model(
        user_keys=data.user_keys[seen].astype(np.int64),
        user_vectors=user_vectors[seen],
        poi_vectors=poi_vectors.copy(),
        index_bytes=np.zeros(0, np.uint8),  # built below, for searches that need the rest
        neighbour_starts=starts,
        neighbour_pois=neighbours,
        neighbour_weights=weights,
        clock=np.array(trends.clock),
        held_out_users=np.zeros(0, np.int64),
        tables={
            "poi_stats": poi_stats(data, visitors, geo_neighbours, poi_vectors),
            "hours": hours,
            "group_hours": group_hours,
            "trends": trends.table.copy(),
            "dead": np.zeros((0, 1), np.float32),
        },
    )
    return replace(model, index_bytes=build_index(poi_vectors, _typical_searches(data, model)))


def _typical_searches(data: Dataset, model: Model) -> np.ndarray:
    users, retriever = np.flatnonzero(np.diff(data.starts)), Retriever(Catalogue(Policy()), model)
    some = users[:: max(1, len(users) // _INDEX_QUERIES)]
    return np.array([retriever.profile(data.history(user)).search_vector for user in some])
