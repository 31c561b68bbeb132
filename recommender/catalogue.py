"""The places as they are now, and the one filter that every list goes through."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from wherenext.recommender.columns import ColumnStore, LabelSets, Vocabulary
from wherenext.recommender.geo import keep_within, to_points
from wherenext.recommender.groups import GROUPS, facets, hints_at_sensitive
from wherenext.recommender.hours import Schedules
from wherenext.recommender.pois import PoiTable, normalize_label
from wherenext.recommender.policy import Policy, is_held_back, label_of
from wherenext.recommender.types import History, Query

COLD_VISITORS = 3
UNKNOWN_GROUP = GROUPS.index("unknown")
# What names a branch, as in "Kiln - Old Town" or "Kiln #12"; and punctuation.
_NOT_THE_BRAND = re.compile(r"(?<=\w)\s*(?: [-–—|@] |[(（#]).*|[^\w]")


class _Listing(NamedTuple):
    findable: np.ndarray  # public, and fit to show to someone who asks for its kind
    listed: np.ndarray  # and worth discovering
    nameable: np.ndarray  # and fit to name in a reason
    is_cold: np.ndarray  # listed, and tried by next to nobody
    cold: np.ndarray  # the keys of those


class Catalogue(ColumnStore):
    DEFAULTS: ClassVar = {
        **dict.fromkeys(["lat", "lon", "ends_at"], (np.float64, np.nan)),
        "points": (np.dtype((np.float64, 3)), np.nan),
        **dict.fromkeys(["category", "region"], (np.int32, -1)),
        **dict.fromkeys(["labels", "facets", "tags", "hours", "price"], (np.int32, 0)),
        "group": (np.int32, UNKNOWN_GROUP),
        "chain": (np.int64, 0),
        **dict.fromkeys(["visitors", "checkins"], (np.float32, 0)),
        **dict.fromkeys(["active", "private", "public"], (bool, False)),
        **dict.fromkeys(["errand", "discreet", "vague", "named"], (bool, False)),
    }

    lat: np.ndarray
    lon: np.ndarray
    points: np.ndarray
    category: np.ndarray  # a code of `categories`; the next five likewise
    region: np.ndarray
    labels: np.ndarray
    facets: np.ndarray
    tags: np.ndarray
    hours: np.ndarray
    group: np.ndarray  # an index into GROUPS
    chain: np.ndarray  # a hash of its brand or name, and 0 with neither
    price: np.ndarray  # 0 where unknown
    ends_at: np.ndarray  # Unix seconds
    visitors: np.ndarray
    checkins: np.ndarray
    active: np.ndarray  # not hidden, deleted or closed for good
    private: np.ndarray
    public: np.ndarray  # active, and neither private nor held back
    errand: np.ndarray  # this and the next two as in `Kind`
    discreet: np.ndarray
    vague: np.ndarray
    named: np.ndarray

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy
        self.categories, self.regions = Vocabulary(), Vocabulary()
        self.label_sets, self.facet_sets, self.tag_sets = LabelSets(), LabelSets(), LabelSets()
        self.schedules = Schedules()

    def update(self, pois: PoiTable) -> None:
        keys, lat, lon = pois.key, pois.lat.tolist(), pois.lon.tolist()
        self.make_room(keys)
        self.lat[keys], self.lon[keys] = pois.lat, pois.lon
        self.points[keys] = to_points(pois.lat, pois.lon)
        self.category[keys] = self.categories.assign(pois.category)
        self.region[keys] = self.regions.assign(pois.region)
        self.tags[keys] = [self.tag_sets.code(_tag_set(tags)) if tags else 0 for tags in pois.tags]
        self.hours[keys] = list(map(self.schedules.code, pois.opening_hours, lat, lon))
        self.chain[keys] = list(map(_chain_of, pois.chain, pois.name))
        self.price[keys] = [price or 0 for price in pois.price]
        self.ends_at[keys] = [end.timestamp() if end else np.nan for end in pois.ends_at]
        self.named[keys] = [bool(name and name.strip()) for name in pois.name]
        self.visitors[keys], self.checkins[keys] = pois.visitors, pois.checkins

        kinds = list(map(self.policy.kind_of, pois.category, pois.categories, pois.name))
        self.group[keys] = [GROUPS.index(kind.group) for kind in kinds]
        self.labels[keys] = [self.label_sets.code(kind.labels) for kind in kinds]
        self.facets[keys] = [self.facet_sets.code(facets(kind.labels)) for kind in kinds]
        for flag in ("private", "errand", "discreet", "vague"):
            getattr(self, flag)[keys] = [getattr(kind, flag) for kind in kinds]
        self.discreet[keys] |= np.array(
            [
                hints_at_sensitive(" ".join([name or "", *(tags or ())]))
                for name, tags in zip(pois.name, pois.tags, strict=True)
            ],
            bool,
        )
        counts = pois.visitors.tolist(), pois.checkins.tolist()
        held_back = list(map(is_held_back, kinds, pois.private, pois.provisional, *counts))
        self.private[keys] |= np.array(pois.private, bool)
        self.active[keys] = ~np.array(pois.hidden, bool)
        self.public[keys] = self.active[keys] & ~self.private[keys] & ~np.array(held_back, bool)
        for derived in ("listing", "_events"):
            vars(self).pop(derived, None)

    @cached_property
    def listing(self) -> _Listing:
        has_names = 2 * np.count_nonzero(self.named & self.public) > np.count_nonzero(self.public)
        findable = self.public & (self.named | (not has_names))
        listed = findable & ~self.errand & ~self.vague
        is_cold = listed & (self.visitors < COLD_VISITORS) & (self.checkins < 2 * COLD_VISITORS)
        return _Listing(findable, listed, listed & ~self.discreet, is_cold, is_cold.nonzero()[0])

    @cached_property
    def _events(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.ends_at))

    def ended(self, at: float) -> np.ndarray:
        """The keys of the places that are over by then."""
        events = self._events
        return events[self.ends_at[events] <= at] if len(events) else events

    def eligible(
        self, history: History, query: Query, admitted: np.ndarray | None = None
    ) -> np.ndarray:
        """Marks the places that this user may be shown, and that pass the query's filters.

        `admitted` replaces the rule on what strangers may be shown, for the operator's own tools.
        Opening hours are left to `open_only`, since they cost too much to evaluate for all places.
        """
        mask = (self._admitted(query) if admitted is None else admitted).copy()
        visited = history.within(len(self)).visited
        if not query.include_visited:
            mask[visited] = False
        elif history.verified:
            mask[visited] = self.active[visited]
        if admitted is None and len(self._events):
            mask[self.ended(query.now if query.at is None else query.at)] = False
        if len(history.dismissed):
            mask[self.in_range(history.dismissed)] = False
        if query.exclude:
            mask[self.in_range(np.array(query.exclude))] = False
        if query.candidates is not None:
            candidates = np.zeros(len(self), dtype=bool)
            candidates[self.in_range(np.array(query.candidates, dtype=np.int32))] = True
            mask &= candidates
        if query.categories:
            mask &= self._in_categories(query.categories)
        if query.exclude_categories:
            mask &= ~self._in_categories(query.exclude_categories)
        if query.groups:
            mask &= np.array([group in query.groups for group in GROUPS])[self.group]
        if tags := _tag_set(query.tags):
            mask &= (self.tag_sets.count(tags) == len(tags))[self.tags]
        if query.max_price is not None:
            mask &= (self.price > 0) & (self.price <= query.max_price)
        if query.region is not None:
            mask &= self.regions.matches(self.region, [query.region])
        if query.bbox is not None:
            mask &= self._inside(*query.bbox)
        if query.position is not None and query.radius_km is not None:
            keep_within(mask, self.lat, self.points, query.position, query.radius_km)
        return mask

    def open_only(self, pois: np.ndarray, at: float | None) -> np.ndarray:
        """Without those that are known to be closed then."""
        if at is None or not self.schedules:
            return pois
        return pois[self.schedules.are_open(self.hours[pois], at)]

    def in_range(self, keys: np.ndarray) -> np.ndarray:
        """The keys that it holds: a history can be a moment ahead of the catalogue."""
        return keys[keys < len(self)]

    def _admitted(self, query: Query) -> np.ndarray:
        if query.include_unlisted or query.candidates is not None:
            return self.public
        return self.listing.findable if query.categories or query.groups else self.listing.listed

    def _in_categories(self, categories: tuple[str, ...]) -> np.ndarray:
        return (self.label_sets.count(map(label_of, categories)) > 0)[self.labels]

    def _inside(self, west: float, south: float, east: float, north: float) -> np.ndarray:
        # As in GeoJSON, a box whose west edge is east of its east edge crosses longitude 180.
        join = np.logical_and if west <= east else np.logical_or
        return join(self.lon >= west, self.lon <= east) & (self.lat >= south) & (self.lat <= north)


def _tag_set(tags: Iterable[str]) -> frozenset[str]:
    return frozenset([normalize_label(tag).replace("_", " ") for tag in tags])


def _chain_of(chain: str | None, name: str | None) -> int:
    brand = chain or name
    return hash(_NOT_THE_BRAND.sub("", normalize_label(brand))) if brand else 0
