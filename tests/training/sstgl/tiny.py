"""Datasets small enough for dense matrices."""

import numpy as np

from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.training.dataset import Dataset

HOUR = 3600


def dataset(checkins, places, users=None):
    """`checkins` are (user, place, hour or None), already in order."""
    user, poi, hour = np.array(checkins, dtype=float).reshape(-1, 3).T
    users = int(user.max(initial=-1)) + 1 if users is None else users
    return Dataset(
        user.astype(np.int32),
        poi.astype(np.int32),
        hour * HOUR,
        np.ones(len(user), np.int32),
        np.arange(users),
        PoiTable.from_rows(map(PoiRow, range(places)) if isinstance(places, int) else places),
    )


def villages(users=60, count=6, size=20, visits=12, seed=0):
    """Everyone keeps to one village, which is one geohash cell, and checks in every 90 minutes."""
    rng = np.random.default_rng(seed)
    places = [PoiRow(key, 40.0 + key // size, 10.0) for key in range(count * size)]
    checkins = [
        (user, user % count * size + poi, 1.5 * turn)
        for user in range(users)
        for turn, poi in enumerate(rng.permutation(size)[:visits])
    ]
    return dataset(checkins, places)


def dense_temporal(data, hours):
    matrix = np.zeros((data.n_pois, data.n_pois), dtype=bool)
    for i in range(len(data)):
        for j in range(len(data)):
            if data.user[i] == data.user[j] and abs(data.time[i] - data.time[j]) <= hours * HOUR:
                matrix[data.poi[i], data.poi[j]] = True
    return matrix
