"""What a caller asks for, and what comes back."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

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
    among: tuple[int, ...] | None = None  # rank only these
    include_visited: bool = False
    diversity: float = 0.0  # 0 to 1
    shown: tuple[int, ...] = ()  # on earlier pages of this list


class Reason(IntEnum):
    """The signal that did most for a place. All but the last two name one of the user's visits."""

    SIMILAR_TASTE = 0
    VISITED_TOGETHER = 1
    OFTEN_NEXT = 2
    NEAR_VISITED = 3
    SAME_CATEGORY = 4
    VISITED_BEFORE = 5
    USUAL_HOUR = 6
    POPULAR_NEARBY = 7
    POPULAR = 8


class Ranking(NamedTuple):
    """Parallel arrays, best first (a tour: in walking order)."""

    strategy: Strategy
    pois: np.ndarray
    scores: np.ndarray  # 0 to 1, comparable within one list
    distances_km: np.ndarray | None  # from the query's position; NaN for a place with none
    reasons: np.ndarray  # Reason values
    because: np.ndarray  # the visit that each reason names, or -1
    more: bool = False  # whether another page follows
    legs_km: np.ndarray | None = None  # a tour's walk to each stop
