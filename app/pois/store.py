"""Edits of the catalogue. Each is announced, so that it shows in every next answer."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import Row, bindparam, insert, select, update

from app.database.change import Change
from app.database.tables import pois
from app.fields import Positioned
from app.lookup import WANTED, look_up
from app.pois.schemas import PoiFields, PoiPatch, Upserted
from app.problem import Problem

_FIND = select(pois).where(pois.c.poi_id.in_(WANTED))
_UPDATE = update(pois).where(pois.c.key == bindparam("poi_key"))
_EDITABLE = set(PoiPatch.model_fields)
IsPrivate = Callable[[str | None], bool]  # of a category


def no_such_place(poi_id: str) -> Problem:
    detail = f"There is no place {poi_id!r}. Create it with PUT /pois/{{poi_id}}."
    return Problem(detail, status=404, field="poi_id")


def find_place(change: Change, poi_id: str, *, or_deleted: bool = False) -> Row[Any]:
    place = next(look_up(change.connection, _FIND, [poi_id]), None)
    if place is None or (place.deleted and not or_deleted):
        raise no_such_place(poi_id)
    return place


def add_provisional(change: Change, positions: Mapping[str, Positioned]) -> dict[str, int]:
    """Creates places that are known only from a check-in, and returns their keys."""
    rows = [
        {"poi_id": poi_id, "lat": at.lat, "lon": at.lon, "provisional": True}
        for poi_id, at in positions.items()
    ]
    return dict(zip(positions, _insert(change, rows), strict=True))


def put_places(change: Change, places: Mapping[str, PoiFields], is_private: IsPrivate) -> Upserted:
    stored = {place.poi_id: place for place in look_up(change.connection, _FIND, places)}
    new, replacing = [], []
    for poi_id, fields in places.items():
        row = fields.model_dump(include=_EDITABLE) | {"provisional": False, "deleted": False}
        if old := stored.get(poi_id):
            # A routine sync that says nothing of privacy must not publish a place.
            if fields.private is None:
                row["private"] = old.private
            if not fields.category and is_private(old.category):
                row["category"] = old.category
            row["provisional"] = old.provisional and not fields.category
            replacing.append(row | {"poi_key": old.key})
        else:
            new.append(row | {"poi_id": poi_id})
    _insert(change, new)
    _update(change, replacing)
    replaced = sum(not place.deleted for place in stored.values())
    return Upserted(created=len(places) - replaced, replaced=replaced)


def patch_place(change: Change, poi_id: str, patch: PoiPatch, is_private: IsPrivate) -> None:
    place = find_place(change, poi_id)
    row = patch.model_dump(exclude_unset=True)
    if (row.get("lat", place.lat) is None) != (row.get("lon", place.lon) is None):
        raise Problem("A place has both lat and lon, or neither.", field="lat")
    if patch.category:
        row["provisional"] = False
    elif "category" in row and patch.private is None and is_private(place.category):
        row["private"] = True  # a home that loses its category is still a home
    _update(change, [row | {"poi_key": place.key}])


def delete_place(change: Change, poi_id: str) -> None:
    _update(change, [{"poi_key": find_place(change, poi_id).key, "deleted": True}])


def _insert(change: Change, rows: list[dict[str, Any]]) -> range:
    if not rows:
        return range(0)
    keys = change.new_poi_keys(len(rows))
    change.connection.execute(
        insert(pois).values(revision=change.revision),
        [row | {"key": key} for row, key in zip(rows, keys, strict=True)],
    )
    change.announce_catalogue()
    return keys


def _update(change: Change, rows: list[dict[str, Any]]) -> None:
    if rows:
        change.connection.execute(_UPDATE, [row | {"revision": change.revision} for row in rows])
        change.announce_catalogue()
