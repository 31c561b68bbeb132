"""Lists and searches the catalogue, through the same filter as every other list."""

from typing import Any

import numpy as np
from pydantic import Field

from wherenext.app.fields import Flag, Text
from wherenext.app.pois.filters import Filters
from wherenext.app.pois.geojson import as_features
from wherenext.app.pois.replica import CatalogueReplica
from wherenext.app.pois.schemas import Categories, Category
from wherenext.recommender.geo import distance_km, to_points
from wherenext.recommender.types import History

_KEYS = 2**31
_NO_DISTANCE = 30_000_000  # metres: further than anything on Earth


class Scope(Filters):
    include_private: Flag = Field(
        False, description="Also private and held-back places. For your own tools only."
    )
    include_hidden: Flag = Field(
        False, description="Also hidden and closed places, private or not. For your own tools only."
    )


class Search(Scope):
    q: Text = Field("", description="Words that the name must hold, in any letter case.")
    limit: int = Field(100, ge=1, le=10_000)
    cursor: str = Field("", pattern="^[0-9]{0,18}$", description="The last page's `next_cursor`.")


def _passing_filters(replica: CatalogueReplica, search: Scope) -> np.ndarray:
    catalogue = replica.catalogue
    admitted = catalogue.active if search.include_private else catalogue.public
    if search.include_hidden:
        admitted = admitted | ~(catalogue.active | replica.records.deleted)
    return np.flatnonzero(catalogue.eligible(History.of(), search.to_query(replica), admitted))


def page_of_pois(
    replica: CatalogueReplica, search: Search, geojson: bool, dead: np.ndarray
) -> dict[str, Any]:
    """A `PoiPage`, nearest first given a position, and otherwise oldest first."""
    records, keys = replica.records, _passing_filters(replica, search)
    keys = records.names.search(search.q, keys)
    # A place's rank is its distance, then its key. As a cursor, it holds while places are added.
    ranks = np.sort(_metres(replica, keys, search) * _KEYS + keys)
    rest = ranks[ranks >= int(search.cursor or 0)]
    metres, page = np.divmod(rest[: search.limit], _KEYS)
    items = replica.describe(page, dead)
    for item, distance in zip(items, metres.tolist(), strict=True):
        item["distance_km"] = None if distance == _NO_DISTANCE else distance / 1000
    return {
        "total": len(keys),
        **(as_features(items) if geojson else {"items": items}),
        "next_cursor": str(rest[search.limit]) if len(rest) > search.limit else None,
    }


def _metres(replica: CatalogueReplica, keys: np.ndarray, search: Search) -> np.ndarray:
    if search.lat is None or search.lon is None:
        return np.full(len(keys), _NO_DISTANCE)
    km = distance_km(replica.catalogue.points[keys], to_points(search.lat, search.lon))
    return np.fmin(np.round(1000 * km), _NO_DISTANCE).astype(np.int64)


def count_categories(replica: CatalogueReplica, scope: Scope) -> Categories:
    """Largest first. Spellings that differ only in case count as the oldest place's."""
    keys = _passing_filters(replica, scope)
    codes, policy = replica.catalogue.category[keys], replica.catalogue.policy
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    categories = [
        Category(category=name, places=count, group=kind.group, treatment=kind.treatment)
        for key, count in zip(keys[firsts].tolist(), counts.tolist(), strict=True)
        if (name := replica.records.category[key]) and (kind := policy.kind_of(name))
    ]
    return Categories(items=sorted(categories, key=lambda c: (-c.places, c.category)))
