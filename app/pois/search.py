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
_METRES = 2**25
# Visitor counts change between pages, so a cursor names the places that they put first.
_BY_RELEVANCE = 100


class Scope(Filters):
    include_private: Flag = Field(
        False, description="Also private and held-back places. For your own tools only."
    )
    include_hidden: Flag = Field(
        False, description="Also hidden and closed places, private or not. For your own tools only."
    )


class Search(Scope):
    q: Text = Field(
        "", description="Words that the name must hold, whatever its case, accents and apostrophes."
    )
    limit: int = Field(100, ge=1, le=10_000)
    cursor: str = Field(
        "",
        pattern=f"^[0-9]{{0,18}}(-[0-9]{{1,10}}){{0,{_BY_RELEVANCE}}}$",
        description="The last page's `next_cursor`.",
    )


def _passing_filters(replica: CatalogueReplica, search: Scope) -> np.ndarray:
    catalogue = replica.catalogue
    admitted = catalogue.active if search.include_private else catalogue.public
    if search.include_hidden:
        admitted = admitted | ~(catalogue.active | replica.records.deleted)
    return np.flatnonzero(catalogue.eligible(History.of(), search.to_query(replica), admitted))


def page_of_pois(
    replica: CatalogueReplica, search: Search, geojson: bool, dead: np.ndarray
) -> dict[str, Any]:
    """A `PoiPage`: best match first given `q`, else nearest given a position, else oldest."""
    keys, match = replica.records.names.search(search.q, _passing_filters(replica, search))
    metres = _metres(replica, keys, search)
    rows, next_cursor = _page(replica, search, keys, match, metres)
    items = replica.describe(keys[rows], dead)
    for item, distance in zip(items, metres[rows].tolist(), strict=True):
        item["distance_km"] = None if distance == _NO_DISTANCE else distance / 1000
    return {
        "total": len(keys),
        **(as_features(items) if geojson else {"items": items}),
        "next_cursor": next_cursor,
    }


def _page(
    replica: CatalogueReplica,
    search: Search,
    keys: np.ndarray,
    match: np.ndarray,
    metres: np.ndarray,
) -> tuple[np.ndarray, str | None]:
    """The page's rows in `keys`, and the next cursor."""
    start, *shown = (int(part or 0) for part in search.cursor.split("-"))
    # A place's rank is its match, distance and key. As a cursor, it holds while places are added.
    ranks = (match * _METRES + metres) * _KEYS + keys
    rows = np.flatnonzero((ranks >= start) & ~np.isin(keys, shown))
    rows = rows[ranks[rows].argsort()]
    room = min(search.limit, _BY_RELEVANCE - len(shown)) if search.q.strip() else 0
    if room:
        appeal = (1 + replica.catalogue.visitors[keys[rows]]) / (1 + metres[rows] / 1000) ** 2
        best = np.lexsort((-appeal, match[rows]))[:room]
        shown += keys[rows[best]].tolist()
        rows = np.concatenate([rows[best], np.delete(rows, best)])
    page, rest = rows[: search.limit], rows[search.limit :]
    return page, "-".join(map(str, [ranks[rest[0]], *shown])) if len(rest) else None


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
