"""Each user's oldest 70% of places train, the next 10% validate and the newest 20% test."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from wherenext.training.dataset import Dataset

UNUSED, TRAIN, VALIDATION, TEST = -1, 0, 1, 2
MIN_POIS = 10


@dataclass(frozen=True)
class Split:
    data: Dataset
    part: np.ndarray  # for each check-in: UNUSED, TRAIN, VALIDATION or TEST

    @classmethod
    def by_time(cls, data: Dataset, min_pois: int = MIN_POIS) -> "Split":
        """A revisit falls in the part of the latest first visit before it."""
        so_far = np.concatenate([[0], np.cumsum(data.first_visit)])
        before_user = so_far[data.starts]
        places = np.diff(before_user)[data.user]
        rank = so_far[1:] - before_user[data.user] - 1
        part = (10 * rank >= 7 * places).astype(np.int8) + (10 * rank >= 8 * places)
        return cls(data, np.where(places >= min_pois, part, UNUSED))

    @classmethod
    def given(cls, data: Dataset, part: np.ndarray) -> "Split":
        """Parts from files. With none for validation, the newest of the training part serve."""
        if not (part == VALIDATION).any():
            newest = cls.by_time(data.select(part == TRAIN), min_pois=2).part == TEST
            part = part.copy()
            part[np.flatnonzero(part == TRAIN)[newest]] = VALIDATION
        return cls(data, part)

    @property
    def train(self) -> Dataset:
        """What a model learns from under the paper protocol."""
        return self.data.select(self.part == TRAIN)

    @property
    def validation(self) -> Dataset:
        return self.data.select(self.part == VALIDATION)

    @property
    def before_test(self) -> Dataset:
        """What a model learns from under the product protocol."""
        return self.data.select((self.part == TRAIN) | (self.part == VALIDATION))

    @property
    def test(self) -> Dataset:
        return self.data.select(self.part == TEST)


def after_date(data: Dataset, share: float) -> np.ndarray:
    """Marks the check-ins after the date that leaves about this share of those with a time."""
    times = data.time[~np.isnan(data.time)]
    return data.time > (np.quantile(times, 1 - share) if len(times) else np.inf)


def visits(data: Dataset) -> csr_array:
    """[users, POIs], true where the user has been."""
    marks = np.ones(len(data), dtype=bool)
    return csr_array((marks, (data.user, data.poi)), shape=(data.n_users, data.n_pois))


def new_visits(known: Dataset, later: Dataset) -> tuple[np.ndarray, csr_array]:
    """The users who later went somewhere new, and a row of those places for each."""
    targets = visits(later) > visits(known)
    users = np.flatnonzero(np.diff(targets.indptr))
    return users, targets[users]
