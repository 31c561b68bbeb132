"""Check-ins as arrays: what training and evaluation are given."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wherenext.recommender.pois import PoiTable
from wherenext.recommender.types import History


@dataclass(frozen=True)
class Dataset:
    """One row for each check-in, grouped by user, and within a user in the order of `History`."""

    user: np.ndarray  # int32 rows of `user_keys`, ascending
    poi: np.ndarray  # int32 keys, which are also the rows of `pois`
    time: np.ndarray  # float64 Unix seconds, NaN where unknown
    count: np.ndarray  # int32 visits that the row stands for
    user_keys: np.ndarray  # int64, ascending
    pois: PoiTable
    rating: np.ndarray | None = None  # float32, NaN where there is none

    def __len__(self) -> int:
        return len(self.user)

    @property
    def n_users(self) -> int:
        return len(self.user_keys)

    @property
    def n_pois(self) -> int:
        return len(self.pois)

    @cached_property
    def starts(self) -> np.ndarray:
        """User `u` has the rows `starts[u]:starts[u + 1]`."""
        return np.searchsorted(self.user, np.arange(self.n_users + 1))

    @cached_property
    def first_visit(self) -> np.ndarray:
        """Marks each user's first check-in at each place: the edges of the user-POI graph."""
        _, rows = np.unique(self.user.astype(np.int64) * self.n_pois + self.poi, return_index=True)
        first = np.zeros(len(self), dtype=bool)
        first[rows] = True
        return first

    def select(self, rows: np.ndarray) -> "Dataset":
        """Keeps the marked check-ins, or these rows in this order. Nothing is renumbered."""
        return replace(
            self,
            user=self.user[rows],
            poi=self.poi[rows],
            time=self.time[rows],
            count=self.count[rows],
            rating=None if self.rating is None else self.rating[rows],
        )

    def with_ties_shuffled(self, rng: np.random.Generator) -> "Dataset":
        """Check-ins at one moment show no sequence, and their order may be the catalogue's."""
        is_new = np.append(
            True, (self.time[1:] != self.time[:-1]) | (self.user[1:] != self.user[:-1])
        )
        if is_new.all():
            return self
        return self.select(np.argsort(is_new.cumsum() + rng.random(len(self)) / 2))

    def history(self, user: int, stop: int | None = None) -> History:
        """The user's check-ins, or those before the row `stop`."""
        rows = slice(self.starts[user], self.starts[user + 1] if stop is None else stop)
        return History.of(
            self.poi[rows], self.time[rows], self.count[rows], user=int(self.user_keys[user])
        )
