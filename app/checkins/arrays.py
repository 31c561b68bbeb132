"""Rows of check-ins as the arrays of a history or a dataset."""

import numpy as np

from wherenext.app.database.clock import SECOND
from wherenext.app.database.tables import NO_TIME
from wherenext.recommender.pois import PoiTable
from wherenext.training.dataset import Dataset


def in_history_order(
    user: np.ndarray, poi: np.ndarray, time: np.ndarray, visits: np.ndarray, arrival: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The first four, by user and oldest first, with times in seconds; and the order itself."""
    order = np.lexsort((poi, arrival, time, user))
    seconds = np.where(time == NO_TIME, np.nan, time / SECOND)
    return user[order], poi[order], seconds[order], visits[order], order


def dataset_of(
    user_key: np.ndarray, poi: np.ndarray, time: np.ndarray, visits: np.ndarray, pois: PoiTable
) -> Dataset:
    """Takes rows in history order."""
    starts_user = np.diff(user_key, prepend=np.int32(-1)) != 0
    user = np.cumsum(starts_user, dtype=np.int32) - 1
    return Dataset(user, poi, time, visits, user_key[starts_user].astype(np.int64), pois)
