"""The catalogue in SQL. Each edit bumps its revision, so that it shows in every next response."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Row, bindparam, insert, select, update

from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.tables import pois
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.fields import Positioned
from wherenext.app.pois.schemas import PoiFields, PoiPatch, Upserted
from wherenext.app.problem import Problem
from wherenext.recommender.pois import PoiRow, Policy, is_held_back

# The fields of `PoiRow`, in order.
POI_ROW = [
    (pois.c.hidden | pois.c.deleted).label("inactive") if field == "hidden" else pois.c[field]
    for field in PoiRow._fields
]


_FIND = select(pois).where(pois.c.poi_id.in_(IN_VALUES))
_UPDATE = update(pois).where(pois.c.key == bindparam("poi_key"))
_EDITABLE = set(PoiPatch.model_fields)


def no_such_poi(poi_id: str) -> Problem:
    detail = f"There is no place {poi_id!r}. Create it with PUT /pois/{{poi_id}}."
    return Problem(detail, status=404, field="poi_id")


def find_poi(change: WriteTransaction, poi_id: str, *, or_deleted: bool = False) -> Row[Any]:
    poi = next(execute_in_chunks(change.connection, _FIND, [poi_id]), None)
    if poi is None or (poi.deleted and not or_deleted):
        raise no_such_poi(poi_id)
    return poi


def add_provisional(
    change: WriteTransaction, positions: Mapping[str, Positioned]
) -> dict[str, int]:
    """Creates places that are known only from a check-in, and returns their keys."""
    rows = [
        {"poi_id": poi_id, "lat": at.lat, "lon": at.lon, "provisional": True}
        for poi_id, at in positions.items()
    ]
    return dict(zip(positions, _insert(change, rows), strict=True))


def put_pois(change: WriteTransaction, sent: Mapping[str, PoiFields], policy: Policy) -> Upserted:
    stored = {poi.poi_id: poi for poi in execute_in_chunks(change.connection, _FIND, sent)}
    new, replacing = [], []
    for poi_id, fields in sent.items():
        row = fields.model_dump(include=_EDITABLE) | {"provisional": False, "deleted": False}
        if old := stored.get(poi_id):
            # A routine sync that says nothing of privacy must not publish a place.
            if fields.private is None:
                row["private"] = old.private
            if not fields.category and policy.is_private(old.category):
                row["category"] = old.category
            row["provisional"] = old.provisional and not fields.category
            replacing.append(row | {"poi_key": old.key})
        else:
            new.append(row | {"poi_id": poi_id})
    _insert(change, new)
    _update(change, replacing)
    replaced = sum(not poi.deleted for poi in stored.values())
    return Upserted(created=len(sent) - replaced, replaced=replaced)


def edit_poi(change: WriteTransaction, poi_id: str, patch: PoiPatch, policy: Policy) -> None:
    poi = find_poi(change, poi_id)
    row = patch.model_dump(exclude_unset=True)
    if (row.get("lat", poi.lat) is None) != (row.get("lon", poi.lon) is None):
        raise Problem("A place has both lat and lon, or neither.", field="lat")
    if patch.category:
        row["provisional"] = False
    elif "category" in row and patch.private is None and policy.is_private(poi.category):
        row["private"] = True  # a home that loses its category is still a home
    _update(change, [row | {"poi_key": poi.key}])


def remove_poi(change: WriteTransaction, poi_id: str) -> None:
    _update(change, [{"poi_key": find_poi(change, poi_id).key, "deleted": True}])


def _insert(change: WriteTransaction, rows: list[dict[str, Any]]) -> range:
    if not rows:
        return range(0)
    keys = change.new_poi_keys(len(rows))
    change.connection.execute(
        insert(pois).values(revision=change.revision),
        [row | {"key": key} for row, key in zip(rows, keys, strict=True)],
    )
    change.bump_catalogue_revision()
    return keys


def _update(change: WriteTransaction, rows: list[dict[str, Any]]) -> None:
    if rows:
        change.connection.execute(_UPDATE, [row | {"revision": change.revision} for row in rows])
        change.bump_catalogue_revision()


# Plain columns come back, since SQLite 3.40 gets IS NULL wrong in a RETURNING clause.
_ADD = (
    update(pois)
    .where(pois.c.key.in_(IN_VALUES))
    .values(visitors=pois.c.visitors + bindparam("gain"))
    .returning(pois.c.visitors, pois.c.provisional, pois.c.private)
)


def add_visitors(change: WriteTransaction, gains: Mapping[int, int]) -> None:
    """Keeps the counts of distinct visitors exact. Takes each place's gain or loss, by key."""
    keys_by_gain = defaultdict(list)
    for key, gain in gains.items():
        keys_by_gain[gain].append(key)
    crossed = False
    for gain, keys in keys_by_gain.items():
        added = execute_in_chunks(
            change.connection, _ADD, keys, gain=gain, revision=change.revision
        )
        for now, provisional, private in added:
            undeclared = provisional and private is None
            crossed |= is_held_back(undeclared, now) != is_held_back(undeclared, now - gain)
    if crossed:
        change.bump_catalogue_revision()
