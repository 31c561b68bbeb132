"""Statistics of each place, the same for every user."""

import numpy as np

from wherenext.recommender.columns import Vocabulary
from wherenext.recommender.features.affinity import POI_STATS
from wherenext.recommender.features.habits import hour_slot
from wherenext.recommender.geo import distance_km, to_points
from wherenext.recommender.jit import kernel
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.item_knn import GeoNeighbours

# A first visit counts half once this share of all first visits is newer: the data's own pace.
TREND_HALF_LIFE = 0.08
# How many check-ins' worth of its category's hours a place starts with.
_HOURS_PRIOR = 20


def poi_stats(
    data: Dataset, visitors: np.ndarray, geo_neighbours: GeoNeighbours, poi_vectors: np.ndarray
) -> np.ndarray:
    """[pois, POI_STATS]"""
    edges, size = data.select(data.first_visit), data.n_pois

    def among_visitors(values: np.ndarray) -> np.ndarray:
        """A geometric mean, which leans on everyone's where a place has few visitors."""
        logs = np.nan_to_num(np.log(values))
        usual = logs.sum() / max(len(logs), 1)
        return np.exp((np.bincount(edges.poi, logs, size) + usual) / (visitors + 1))

    _, edge = np.unique(data.user.astype(np.int64) * size + data.poi, return_inverse=True)
    visits = np.bincount(edge, data.count)[edge[data.first_visit]]
    # Another place of the same user is a sample of where they spend their time.
    first, degree = edges.starts[edges.user], np.diff(edges.starts)[edges.user]
    elsewhere = edges.poi[first + (np.arange(len(edges)) - first + degree // 2) % degree]
    points = to_points(data.pois.lat, data.pois.lon)
    placed, others, km = geo_neighbours
    local_density = (visitors[others] / (1 + (km / 0.3) ** 2)).sum(axis=1)
    usual_density = np.median(local_density) if len(local_density) else 0.0
    norms = np.linalg.norm(poi_vectors, axis=1)
    stats = {
        "checkins": np.bincount(data.poi, data.count, size),
        "recent_popularity": _recent_popularity(edges, size),
        "revisit_rate": among_visitors(visits) - 1,
        "local_density": np.full(size, usual_density, np.float32),
        "visitor_radius_km": among_visitors(
            0.1 + distance_km(points[edges.poi], points[elsewhere])
        ),
        "visitor_activity": among_visitors(degree),
        "embedding_norm": norms / (norms.mean() + 1e-9),
    }
    stats["local_density"][placed] = local_density
    return np.column_stack([stats[name] for name in POI_STATS]).clip(0).astype(np.float32)


def _recent_popularity(edges: Dataset, size: int) -> np.ndarray:
    timed = edges.select(~np.isnan(edges.time))
    _, moment, visits = np.unique(timed.time, return_inverse=True, return_counts=True)
    newer = (len(timed) - visits.cumsum()[moment]) / max(len(timed), 1)
    return np.bincount(timed.poi, 0.5 ** (newer / TREND_HALF_LIFE), size)


def busy_hours(data: Dataset) -> np.ndarray:
    """Each place's share of each hour, relative to everyone's. Empty where nothing has a time."""
    timed = data.select(~np.isnan(data.time))
    if not len(timed):
        return np.zeros((0, 48), np.float32)
    counts = _count_hours(timed.poi, timed.time, data.pois.lon)
    counts += (np.roll(counts, 1, axis=1) + np.roll(counts, -1, axis=1)) / 2
    everyone = (counts.sum(axis=0) + 1) / (counts.sum() + 48)
    codes = Vocabulary().assign(data.pois.category)
    category = np.tile(_HOURS_PRIOR * everyone, (codes.max() + 2, 1))
    np.add.at(category, codes, counts)
    counts += _HOURS_PRIOR * (category / category.sum(axis=1, keepdims=True))[codes]
    return counts / counts.sum(axis=1, keepdims=True) / everyone


@kernel
def _count_hours(pois: np.ndarray, times: np.ndarray, lon: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(lon), 48), np.float32)
    for row in range(len(pois)):
        counts[pois[row], hour_slot(times[row], lon[pois[row]])] += 1
    return counts
