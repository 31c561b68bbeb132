"""Builds a model, but for its rankers, from check-ins and their embeddings."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from recommender.catalogue import Catalogue, Codes
from recommender.compiled import kernel
from recommender.geo import distance_km, to_points
from recommender.habits import hour_slot
from recommender.index import build_index
from recommender.model import TRAITS, Model
from recommender.policy import Policy
from recommender.selection import best
from training.dataset import Dataset
from training.ranker.neighbours import neighbour_table

MOMENTS = 32
# Moments are equally many first visits apart, so this follows the data's own pace.
TREND_DECAY = 0.75
TRENDING = 24


def count_visitors(data: Dataset) -> np.ndarray:
    return np.bincount(data.poi[data.first_visit], minlength=data.n_pois)


def catalogue_of(data: Dataset, policy: Policy) -> Catalogue:
    """As a service that holds just these check-ins would have it."""
    catalogue = Catalogue(policy)
    catalogue.update(replace(data.places, visitors=count_visitors(data)))
    return catalogue


def build_model(data: Dataset, user_vectors: np.ndarray, poi_vectors: np.ndarray) -> Model:
    visitors = count_visitors(data)
    seen = user_vectors.any(axis=1)
    trend_times, trends = _trends(data)
    trending = [best(trend, TRENDING) for trend in trends]
    queries = user_vectors[seen][:: max(1, int(seen.sum()) // 500)]
    starts, neighbours, weights = neighbour_table(data, visitors)
    return Model(
        user_keys=data.user_keys[seen].astype(np.int64),
        user_vectors=user_vectors[seen],
        poi_vectors=poi_vectors.copy(),
        index_bytes=build_index(poi_vectors, queries),
        neighbour_starts=starts,
        neighbour_pois=neighbours,
        neighbour_weights=weights,
        traits=_traits(data, visitors, poi_vectors),
        trend_times=trend_times,
        trends=trends,
        trending=np.array(trending),
        hours=_hours(data),
    )


def _trends(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    firsts = data.select(data.first_visit & ~np.isnan(data.time))
    if not len(firsts):
        return np.zeros(1), np.zeros((1, data.n_pois), np.float32)
    times = np.quantile(firsts.time, np.arange(1, MOMENTS + 1) / MOMENTS)
    trends = np.zeros((MOMENTS, data.n_pois), np.float32)
    np.add.at(trends, (times[:-1].searchsorted(firsts.time), firsts.poi), 1)
    for moment in range(1, MOMENTS):
        trends[moment] += TREND_DECAY * trends[moment - 1]
    return times, trends


def _traits(data: Dataset, visitors: np.ndarray, poi_vectors: np.ndarray) -> np.ndarray:
    edges = data.select(data.first_visit)
    points = to_points(data.places.lat, data.places.lon)

    def mean_over_visitors(values: np.ndarray) -> np.ndarray:
        """A geometric mean, which leans on everyone's where a place has few visitors."""
        logs = np.nan_to_num(np.log(values))
        usual = logs.mean() if len(logs) else 0.0
        return np.exp((np.bincount(edges.poi, logs, data.n_pois) + usual) / (visitors + 1))

    _, edge = np.unique(data.user.astype(np.int64) * data.n_pois + data.poi, return_inverse=True)
    visits = np.bincount(edge, data.count)[edge[data.first_visit]]
    # Another place of the same person, as a sample of where they spend their time.
    degree = np.diff(edges.starts)[edges.user]
    first = edges.starts[edges.user]
    elsewhere = edges.poi[first + (np.arange(len(edges)) - first + degree // 2) % degree]
    traits = {
        "loyalty": mean_over_visitors(visits) - 1,
        "density": _density(points),
        "reach": mean_over_visitors(0.1 + distance_km(points[edges.poi], points[elsewhere])),
        "visitor_activity": mean_over_visitors(degree),
        "norm": np.linalg.norm(poi_vectors, axis=1)
        / (np.linalg.norm(poi_vectors, axis=1).mean() + 1e-9),
    }
    return np.column_stack([traits[name] for name in TRAITS]).clip(0).astype(np.float32)


def _density(points: np.ndarray) -> np.ndarray:
    """One over the distance to the twentieth nearest place."""
    placed = ~np.isnan(points[:, 0])
    density = np.zeros(len(points))
    density[placed] = 1 / (0.01 + KDTree(points[placed]).query(points[placed], [20])[0][:, 0])
    return density


def _hours(data: Dataset) -> np.ndarray:
    """Each place's share of each hour, relative to everyone's; its category fills in the gaps."""
    timed = data.select(~np.isnan(data.time))
    counts = _count_hours(timed.poi, timed.time, data.places.lon)
    counts += (np.roll(counts, 1, axis=1) + np.roll(counts, -1, axis=1)) / 2
    everyone = (counts.sum(axis=0) + 1) / (counts.sum() + 48)
    codes = Codes().assign(data.places.category)
    category = np.tile(20 * everyone, (codes.max(initial=0) + 2, 1))
    np.add.at(category, codes, counts)
    counts += 20 * (category / category.sum(axis=1, keepdims=True))[codes]
    return counts / counts.sum(axis=1, keepdims=True) / everyone


@kernel
def _count_hours(pois: np.ndarray, times: np.ndarray, lon: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(lon), 48), np.float32)
    for row in range(len(pois)):
        counts[pois[row], hour_slot(times[row], lon[pois[row]])] += 1
    return counts
