"""What the recommender takes (a history and a query) and returns (a ranking)."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

Keys = Sequence[int] | np.ndarray


class FeedbackKind(NamedTuple):
    weight: float  # as an opinion of the place
    once: bool = True  # for a user and a place
    excludes: bool = False  # takes the place out of the user's lists
    cancels: tuple[str, ...] = ()


FEEDBACK_KINDS = {
    "click": FeedbackKind(0.3, once=False),
    "save": FeedbackKind(1, cancels=("dislike",)),
    "like": FeedbackKind(1.5, cancels=("dislike",)),
    "dismiss": FeedbackKind(-0.35, excludes=True),
    "dislike": FeedbackKind(-1.2, excludes=True, cancels=("like", "save")),
}


def opinion_of(rating: Any) -> Any:
    """For a number or an array. Five stars are about a save, and two about a dislike."""
    return 0.7 * (rating - 3.5)


# At this opinion or below, a visit is no sign of taste.
DISLIKED = -1.0


@dataclass(frozen=True)
class History:
    """Oldest first. Check-ins without a time come before the others, in order of arrival."""

    pois: np.ndarray  # int32 keys
    times: np.ndarray  # float64 Unix seconds, NaN where unknown
    counts: np.ndarray  # int32 visits that each row stands for
    dismissed: np.ndarray  # int32 keys
    judged: np.ndarray  # int64 keys of the places rated or given feedback on, the latest last
    opinions: np.ndarray  # float32, of each of those: above or below 0
    user: int = -1  # the surrogate key that a model may know
    # False for a list that an anonymous caller claims, which unlocks no private place.
    verified: bool = True

    @classmethod
    def of(
        cls,
        pois: Keys = (),
        times: Sequence[float | None] | np.ndarray | None = None,
        counts: Keys | None = None,
        *,
        dismissed: Keys = (),
        opinions: Mapping[int, float] | None = None,
        user: int = -1,
        verified: bool = True,
    ) -> "History":
        return cls(
            np.array(pois, dtype=np.int32),
            np.full(len(pois), np.nan) if times is None else np.array(times, dtype=np.float64),
            np.ones(len(pois), np.int32) if counts is None else np.array(counts, dtype=np.int32),
            np.array(dismissed, dtype=np.int32),
            np.array(list(opinions or ()), dtype=np.int64),
            np.array(list(opinions.values() if opinions else ()), dtype=np.float32),
            user,
            verified,
        )

    def __len__(self) -> int:
        return len(self.pois)

    @cached_property
    def visited(self) -> np.ndarray:
        return np.unique(self.pois)

    def within(self, n_pois: int) -> "History":
        """Without the places that a catalogue, a moment behind, has not heard of yet."""
        if self._last_key < n_pois:
            return self
        known, judged = self.pois < n_pois, self.judged < n_pois
        return replace(
            self,
            pois=self.pois[known],
            times=self.times[known],
            counts=self.counts[known],
            judged=self.judged[judged],
            opinions=self.opinions[judged],
        )

    @cached_property
    def _last_key(self) -> int:
        return int(max(self.pois.max(initial=-1), self.judged.max(initial=-1)))


# The limit on a chain holds in any run of this many results.
CHAIN_WINDOW = 10
Strategy = Literal["personalized", "nearby", "popular"]


@dataclass(frozen=True, slots=True)
class Query:
    """Places are given by their keys."""

    k: int = 10
    position: tuple[float, float] | None = None  # lat, lon
    radius_km: float | None = None  # around the position
    bbox: tuple[float, float, float, float] | None = None  # west, south, east, north
    region: str | None = None
    categories: tuple[str, ...] = ()
    exclude_categories: tuple[str, ...] = ()
    exclude: tuple[int, ...] = ()
    groups: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    max_price: int | None = None
    candidates: tuple[int, ...] | None = None  # rank only these
    include_visited: bool = False
    include_unlisted: bool = False
    include_closed: bool = False
    at: float | None = None  # the time that the list is for, in Unix seconds
    now: float = field(default_factory=time.time)
    max_per_chain: int = 1  # in any ten in a row; 0 for no limit
    personalized: bool = True
    diversity: float = 0.0  # 0 to 1
    shown: tuple[int, ...] = ()  # on earlier pages of this list, the latest last

    @property
    def open_at(self) -> float | None:
        """When a listed place must not be closed, if ever."""
        return None if self.include_closed else self.at


class UnusableModel(Exception):
    """The model is missing, damaged, or from a later release."""


class Reason(IntEnum):
    """The signal that did most for a place. Those before POPULAR_NEARBY name a visit."""

    SIMILAR_TASTE = 0
    VISITED_TOGETHER = 1
    OFTEN_NEXT = 2
    NEAR_VISITED = 3
    SAME_CATEGORY = 4
    VISITED_BEFORE = 5
    USUAL_HOUR = 6
    POPULAR_NEARBY = 7
    POPULAR = 8
    NEARBY = 9
    NEW_TO_TRY = 10
    TRENDING = 11
    GOOD_HOUR = 12


class Ranking(NamedTuple):
    """Parallel arrays, best first (a tour: in walking order)."""

    strategy: Strategy
    pois: np.ndarray
    scores: np.ndarray  # 0 to 1, comparable within one list
    distances_km: np.ndarray | None  # from the query's position; NaN for a place with none
    reasons: np.ndarray  # Reason values
    reason_pois: np.ndarray  # the visit that each reason names, or -1
    more: bool = False  # whether another page follows
    legs_km: np.ndarray | None = None  # a tour's walk to each stop
    arrivals: np.ndarray | None = None  # and when it gets there
