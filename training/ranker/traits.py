"""What each place is like, whoever asks."""

import numpy as np

from recommender.catalogue import Codes
from recommender.compiled import kernel
from recommender.geo import distance_km, to_points
from recommender.habits import hour_slot
from recommender.model import TRAITS
from training.dataset import Dataset
from training.ranker.surroundings import Surroundings

# A first visit counts half once this share of all first visits is newer: the data's own pace.
TREND_HALF_LIFE = 0.08
# How many check-ins' worth of its category's hours a place starts with.
_HOURS_PRIOR = 20


def place_traits(
    data: Dataset, visitors: np.ndarray, surroundings: Surroundings, poi_vectors: np.ndarray
) -> np.ndarray:
    """[pois, TRAITS]"""
    edges, size = data.select(data.first_visit), data.n_pois

    def among_visitors(values: np.ndarray) -> np.ndarray:
        """A geometric mean, which leans on everyone's where a place has few visitors."""
        logs = np.nan_to_num(np.log(values))
        usual = logs.sum() / max(len(logs), 1)
        return np.exp((np.bincount(edges.poi, logs, size) + usual) / (visitors + 1))

    _, edge = np.unique(data.user.astype(np.int64) * size + data.poi, return_inverse=True)
    visits = np.bincount(edge, data.count)[edge[data.first_visit]]
    # Another place of the same person is a sample of where they spend their time.
    first, degree = edges.starts[edges.user], np.diff(edges.starts)[edges.user]
    elsewhere = edges.poi[first + (np.arange(len(edges)) - first + degree // 2) % degree]
    points = to_points(data.places.lat, data.places.lon)
    placed, others, km = surroundings
    crowd = (visitors[others] / (1 + (km / 0.3) ** 2)).sum(axis=1)
    usual_crowd = np.median(crowd) if len(crowd) else 0.0
    norms = np.linalg.norm(poi_vectors, axis=1)
    traits = {
        "checkins": np.bincount(data.poi, data.count, size),
        "lately": _lately(edges, size),
        "loyalty": among_visitors(visits) - 1,
        "crowd": np.full(size, usual_crowd, np.float32),
        "reach": among_visitors(0.1 + distance_km(points[edges.poi], points[elsewhere])),
        "visitor_activity": among_visitors(degree),
        "norm": norms / (norms.mean() + 1e-9),
    }
    traits["crowd"][placed] = crowd
    return np.column_stack([traits[name] for name in TRAITS]).clip(0).astype(np.float32)


def _lately(edges: Dataset, size: int) -> np.ndarray:
    timed = edges.select(~np.isnan(edges.time))
    _, moment, visits = np.unique(timed.time, return_inverse=True, return_counts=True)
    newer = (len(timed) - visits.cumsum()[moment]) / max(len(timed), 1)
    return np.bincount(timed.poi, 0.5 ** (newer / TREND_HALF_LIFE), size)


def busy_hours(data: Dataset) -> np.ndarray:
    """Each place's share of each hour, relative to everyone's. Empty where nothing has a time."""
    timed = data.select(~np.isnan(data.time))
    if not len(timed):
        return np.zeros((0, 48), np.float32)
    counts = _count_hours(timed.poi, timed.time, data.places.lon)
    counts += (np.roll(counts, 1, axis=1) + np.roll(counts, -1, axis=1)) / 2
    everyone = (counts.sum(axis=0) + 1) / (counts.sum() + 48)
    codes = Codes().assign(data.places.category)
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
