"""The places as they are now, and the one filter that every list goes through."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from recommender.columns import Columns
from recommender.folding import fold
from recommender.geo import keep_within, to_points
from recommender.history import History
from recommender.places import Places
from recommender.policy import VISITORS_TO_GO_PUBLIC, Policy
from recommender.query import Query


class Codes:
    """Numbers names, whatever their letter case. No name is -1."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._codes)

    def assign(self, names: Sequence[str | None]) -> np.ndarray:
        codes = self._codes
        by_spelling = {
            name: codes.setdefault(fold(name), len(codes)) if name else -1
            for name in dict.fromkeys(names)
        }
        return np.array([by_spelling[name] for name in names], dtype=np.int32)

    def matches(self, column: np.ndarray, names: Iterable[str]) -> np.ndarray:
        found = np.zeros(len(column), dtype=bool)
        for name in {fold(name) for name in names} & self._codes.keys():
            found |= column == self._codes[name]
        return found


class Catalogue(Columns):
    BLANKS: ClassVar = {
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
        self.categories = Codes()
        self.regions = Codes()

    def update(self, places: Places) -> None:
        keys = places.key
        self.make_room(keys)
        self.lat[keys], self.lon[keys] = places.lat, places.lon
        self.points[keys] = to_points(places.lat, places.lon)
        self.category[keys] = category = self.categories.assign(places.category)
        self.region[keys] = self.regions.assign(places.region)
        self.visitors[keys] = places.visitors
        self.active[keys] = ~places.hidden
        self.public[keys] = public = ~(
            places.hidden
            | places.private
            | self.categories.matches(category, self.policy.private_categories)
            | (places.provisional & (places.visitors < VISITORS_TO_GO_PUBLIC))
        )
        unlisted = self.categories.matches(category, self.policy.unlisted_categories)
        self.listed[keys] = public & ~unlisted

    def eligible(
        self, history: History, query: Query, admitted: np.ndarray | None = None
    ) -> np.ndarray:
        """Marks the places that this person may be shown, and that pass the query's filters.

        `admitted` replaces the rule on what strangers may be shown, for the operator's own tools.
        """
        if admitted is None:
            asked_for = query.categories or query.among is not None
            admitted = self.public if asked_for else self.listed
        mask = admitted.copy()
        visited = history.within(len(self)).visited
        if not query.include_visited:
            mask[visited] = False
        elif history.verified:
            mask[visited] = self.active[visited]
        if len(history.dismissed):
            mask[self.known(history.dismissed)] = False
        if query.exclude:
            mask[self.known(np.array(query.exclude))] = False
        if query.among is not None:
            among = np.zeros(len(self), dtype=bool)
            among[self.known(np.array(query.among, dtype=np.int32))] = True
            mask &= among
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

    def known(self, keys: np.ndarray) -> np.ndarray:
        """A history can be a moment ahead of the catalogue."""
        return keys[keys < len(self)]

    def _inside(self, west: float, south: float, east: float, north: float) -> np.ndarray:
        # As in GeoJSON, a box whose west edge is east of its east edge crosses longitude 180.
        join = np.logical_and if west <= east else np.logical_or
        return join(self.lon >= west, self.lon <= east) & (self.lat >= south) & (self.lat <= north)
