"""Statistics of each place, the same for every user."""

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.columns import Vocabulary
from wherenext.recommender.features.affinity import POI_STATS
from wherenext.recommender.features.context import HOUR_SLOTS, hour_slot
from wherenext.recommender.geo import distance_km, to_points
from wherenext.recommender.groups import GROUPS
from wherenext.recommender.jit import kernel
from wherenext.recommender.policy import Policy
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.item_knn import GeoNeighbours

# A first visit counts half once this share of all first visits is newer: the data's own pace.
TREND_HALF_LIFE = 0.08
# How many check-ins' worth of its category's hours a place starts with.
_HOURS_PRIOR = 20
_DEAD_VISITORS, _DEAD_SILENCE, _DEAD_SECONDS = 5, 3, 30 * 86_400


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
    kinds = Vocabulary().assign(data.pois.category) + 1
    kind_visits = np.bincount(kinds, visitors)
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
        "kind_share": (100 * kind_visits / max(len(edges), 1))[kinds],
        "kind_visitors": (kind_visits / (np.bincount(kinds, visitors > 0) + 1))[kinds],
    }
    stats["local_density"][placed] = local_density
    return np.column_stack([stats[name] for name in POI_STATS]).clip(0).astype(np.float32)


def _recent_popularity(edges: Dataset, size: int) -> np.ndarray:
    timed = edges.select(~np.isnan(edges.time))
    _, moment, visits = np.unique(timed.time, return_inverse=True, return_counts=True)
    newer = (len(timed) - visits.cumsum()[moment]) / max(len(timed), 1)
    return np.bincount(timed.poi, 0.5 ** (newer / TREND_HALF_LIFE), size)


def busy_hours(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """[pois, hours] and [hours, groups]: each one's share of an hour, relative to everyone's.

    A place with few check-ins leans on its category, and that on its group.
    """
    timed, slots = data.select(~np.isnan(data.time)), len(HOUR_SLOTS)
    if not len(timed):
        return np.zeros((0, slots), np.float32), np.zeros((0, len(GROUPS)), np.float32)
    order = np.lexsort((timed.poi, timed.user))
    counts = _count_hours(timed.user[order], timed.poi[order], timed.time[order], data.pois.lon)
    days = counts.reshape(-1, 2, 24)
    counts += ((np.roll(days, 1, axis=2) + np.roll(days, -1, axis=2)) / 2).reshape(-1, slots)
    everyone = (counts.sum(axis=0) + 1) / (counts.sum() + slots)

    def shares(codes: np.ndarray, priors: np.ndarray) -> np.ndarray:
        totals = _HOURS_PRIOR * priors
        np.add.at(totals, codes, counts)
        return totals / totals.sum(axis=1, keepdims=True)

    catalogue = Catalogue(Policy())
    catalogue.update(data.pois)
    by_group = shares(catalogue.group, np.tile(everyone, (len(GROUPS), 1)))
    _, firsts, kinds = np.unique(catalogue.labels, return_index=True, return_inverse=True)
    by_kind = shares(kinds, by_group[catalogue.group[firsts]])
    counts += _HOURS_PRIOR * by_kind[kinds]
    by_poi = counts / counts.sum(axis=1, keepdims=True)
    return by_poi / everyone, np.ascontiguousarray((by_group / everyone).T)


@kernel
def _count_hours(
    users: np.ndarray, pois: np.ndarray, times: np.ndarray, lon: np.ndarray
) -> np.ndarray:
    """A user counts once in an hour at a place, or its staff would speak for its guests."""
    counts, seen = np.zeros((len(lon), len(HOUR_SLOTS)), np.float32), 0
    for row in range(len(pois)):
        if row and (pois[row] != pois[row - 1] or users[row] != users[row - 1]):
            seen = 0
        slot = hour_slot(times[row], lon[pois[row]])
        counts[pois[row], slot] += not seen >> slot & 1
        seen |= 1 << slot
    return counts


def dead_pois(data: Dataset) -> np.ndarray:
    """[pois, 1]: for each place that people have stopped visiting its check-ins, and otherwise 0.

    Such a place, a past event say, has been silent for far longer than it was ever in use. Time
    goes by everyone's check-ins, so that a lull in the whole service marks nothing.
    """
    timed, size = data.select(~np.isnan(data.time)), data.n_pois
    order = np.argsort(timed.time, kind="stable")
    first, last, ranks = np.zeros(size), np.zeros(size), np.arange(len(order))
    first[timed.poi[order[::-1]]], last[timed.poi[order]] = ranks[::-1], ranks
    visitors = np.bincount(timed.poi[timed.first_visit], minlength=size)
    dead = (visitors >= _DEAD_VISITORS) & (len(order) - last > _DEAD_SILENCE * (last - first))
    if dead.any():
        silent_since = timed.time[order[last.astype(int)]]
        dead &= silent_since < timed.time[order[-1]] - _DEAD_SECONDS
    return (dead * np.bincount(data.poi, data.count, size)).astype(np.float32)[:, None]
