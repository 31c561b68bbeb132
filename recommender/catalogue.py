"""The places as they are now, and the one filter that every list goes through."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from wherenext.recommender.geo import keep_within, to_points
from wherenext.recommender.pois import (
    PoiTable,
    Policy,
    is_held_back,
    normalize_label,
)
from wherenext.recommender.types import History, Query


class ColumnStore:
    """Arrays that are indexed by a place's key, and grow together."""

    # Each attribute's type, and its value for a key that no update has named yet.
    DEFAULTS: ClassVar[dict[str, tuple[DTypeLike, object]]]

    def __init__(self) -> None:
        self._buffers = {name: np.empty(0, dtype) for name, (dtype, _) in self.DEFAULTS.items()}
        self._size = 0
        vars(self).update(self._buffers)

    def __len__(self) -> int:
        return self._size

    def make_room(self, keys: np.ndarray) -> None:
        """Keeps some to spare, so that adding one place does not copy all the others."""
        size = max(self._size, int(keys.max(initial=-1)) + 1)
        for name, (dtype, default) in self.DEFAULTS.items():
            buffer = self._buffers[name]
            if size > len(buffer):
                spare = np.empty(size + size // 8 - len(buffer), dtype)
                spare[:] = default
                buffer = self._buffers[name] = np.concatenate([buffer, spare])
            setattr(self, name, buffer[:size])
        self._size = size


class Vocabulary:
    """Maps labels to integer codes, whatever their letter case. No label is -1."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._codes)

    def assign(self, names: Sequence[str | None]) -> np.ndarray:
        codes = self._codes
        by_spelling = {
            name: codes.setdefault(normalize_label(name), len(codes)) if name else -1
            for name in dict.fromkeys(names)
        }
        return np.array([by_spelling[name] for name in names], dtype=np.int32)

    def matches(self, column: np.ndarray, names: Iterable[str]) -> np.ndarray:
        found = np.zeros(len(column), dtype=bool)
        for name in {normalize_label(name) for name in names} & self._codes.keys():
            found |= column == self._codes[name]
        return found


class Catalogue(ColumnStore):
    DEFAULTS: ClassVar = {
        **dict.fromkeys(["lat", "lon"], (np.float64, np.nan)),
        "points": (np.dtype((np.float64, 3)), np.nan),
        **dict.fromkeys(["category", "region"], (np.int32, -1)),
        "visitors": (np.float32, 0),
        **dict.fromkeys(["active", "public", "listed"], (bool, False)),
    }

    lat: np.ndarray
    lon: np.ndarray
    points: np.ndarray
    category: np.ndarray
    region: np.ndarray
    visitors: np.ndarray
    active: np.ndarray  # neither hidden nor deleted
    public: np.ndarray  # and may reach strangers
    listed: np.ndarray  # and need not be asked for

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy
        self.categories = Vocabulary()
        self.regions = Vocabulary()

    def update(self, pois: PoiTable) -> None:
        keys = pois.key
        self.make_room(keys)
        self.lat[keys], self.lon[keys] = pois.lat, pois.lon
        self.points[keys] = to_points(pois.lat, pois.lon)
        self.category[keys] = self.categories.assign(pois.category)
        self.region[keys] = self.regions.assign(pois.region)
        self.visitors[keys] = pois.visitors
        self.active[keys] = ~pois.hidden
        private = pois.private | _for_each(self.policy.is_private, pois.category)
        held_back = is_held_back(pois.provisional, pois.visitors)
        self.public[keys] = public = ~(pois.hidden | private | held_back)
        self.listed[keys] = public & ~_for_each(self.policy.is_unlisted, pois.category)

    def eligible(
        self, history: History, query: Query, admitted: np.ndarray | None = None
    ) -> np.ndarray:
        """Marks the places that this user may be shown, and that pass the query's filters.

        `admitted` replaces the rule on what strangers may be shown, for the operator's own tools.
        """
        if admitted is None:
            asked_for = query.categories or query.candidates is not None
            admitted = self.public if asked_for else self.listed
        mask = admitted.copy()
        visited = history.within(len(self)).visited
        if not query.include_visited:
            mask[visited] = False
        elif history.verified:
            mask[visited] = self.active[visited]
        if len(history.dismissed):
            mask[self.in_range(history.dismissed)] = False
        if query.exclude:
            mask[self.in_range(np.array(query.exclude))] = False
        if query.candidates is not None:
            candidates = np.zeros(len(self), dtype=bool)
            candidates[self.in_range(np.array(query.candidates, dtype=np.int32))] = True
            mask &= candidates
        if query.categories:
            mask &= self.categories.matches(self.category, query.categories)
        if query.exclude_categories:
            mask &= ~self.categories.matches(self.category, query.exclude_categories)
        if query.region is not None:
            mask &= self.regions.matches(self.region, [query.region])
        if query.bbox is not None:
            mask &= self._inside(*query.bbox)
        if query.position is not None and query.radius_km is not None:
            keep_within(mask, self.lat, self.points, query.position, query.radius_km)
        return mask

    def in_range(self, keys: np.ndarray) -> np.ndarray:
        """The keys that it holds: a history can be a moment ahead of the catalogue."""
        return keys[keys < len(self)]

    def _inside(self, west: float, south: float, east: float, north: float) -> np.ndarray:
        # As in GeoJSON, a box whose west edge is east of its east edge crosses longitude 180.
        join = np.logical_and if west <= east else np.logical_or
        return join(self.lon >= west, self.lon <= east) & (self.lat >= south) & (self.lat <= north)


def _for_each(rule: Callable[[str | None], bool], categories: Sequence[str | None]) -> np.ndarray:
    return np.fromiter(map(cache(rule), categories), bool, len(categories))
