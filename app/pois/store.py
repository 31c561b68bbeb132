"""The catalogue in SQL. Each edit bumps its revision, so that it shows in every next response."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Row, bindparam, func, insert, select, update

from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.tables import pois
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.fields import Positioned
from wherenext.app.pois.schemas import PoiFields, PoiPatch, Upserted
from wherenext.app.problem import Problem
from wherenext.recommender.pois import PoiRow
from wherenext.recommender.policy import HOUSEHOLD_AND_GUESTS, Kind, Policy, is_held_back

# The fields of `PoiRow`, in order.
POI_ROW = [
    (pois.c.hidden | pois.c.deleted | pois.c.closed).label("inactive")
    if field == "hidden"
    else pois.c[field]
    for field in PoiRow._fields
]
# Each id with the id and key that it stands for: its own, unless it was merged into another place.
SURVIVORS = pois.alias()
POI_KEYS = select(pois.c.poi_id, SURVIVORS.c.poi_id, SURVIVORS.c.key).join_from(
    pois, SURVIVORS, SURVIVORS.c.poi_id == func.coalesce(pois.c.merged_into, pois.c.poi_id)
)
_FIND = select(pois).where(pois.c.poi_id.in_(IN_VALUES))
_UPDATE = update(pois).where(pois.c.key == bindparam("poi_key"))
_EDITABLE = set(PoiPatch.model_fields)


def no_such_poi(poi_id: str, field: str = "poi_id") -> Problem:
    detail = f"There is no place {poi_id!r}. Create it with PUT /pois/{{poi_id}}."
    return Problem(detail, status=404, field=field)


def find_poi(
    change: WriteTransaction, poi_id: str, *, or_deleted: bool = False, field: str = "poi_id"
) -> Row[Any]:
    """The id of a merged duplicate finds the place that it was merged into."""
    poi = next(execute_in_chunks(change.connection, _FIND, [poi_id]), None)
    if poi is not None and poi.merged_into:
        return find_poi(change, poi.merged_into, or_deleted=or_deleted, field=field)
    if poi is None or (poi.deleted and not or_deleted):
        raise no_such_poi(poi_id, field)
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
            # A routine sync must not publish a place, by saying nothing or by losing a category.
            if "hidden" not in fields.model_fields_set:
                row["hidden"] = old.hidden
            if fields.private is None:
                row["private"] = old.private
            if _says_nothing(fields, policy) and _kind(old, policy).private:
                row |= {"category": old.category, "categories": old.categories}
            elif fields.private is None and _could_still_be_home(old, fields, policy):
                row["private"] = True
            row["provisional"] = is_unvouched(old, policy) and _says_nothing(fields, policy)
            row["deleted"] = old.merged_into is not None
            replacing.append(row | {"poi_key": old.key})
        else:
            new.append(row | {"poi_id": poi_id})
    _insert(change, new)
    update_pois(change, replacing)
    replaced = sum(not poi.deleted or bool(poi.merged_into) for poi in stored.values())
    return Upserted(created=len(sent) - replaced, replaced=replaced)


def edit_poi(change: WriteTransaction, poi_id: str, patch: PoiPatch, policy: Policy) -> None:
    poi = find_poi(change, poi_id)
    row = patch.model_dump(exclude_unset=True)
    if (row.get("lat", poi.lat) is None) != (row.get("lon", poi.lon) is None):
        raise Problem("A place has both lat and lon, or neither.", field="lat")
    edited = PoiPatch.model_construct(**{**poi._mapping, **row})
    row["provisional"] = is_unvouched(poi, policy) and _says_nothing(edited, policy)
    if patch.private is None and _could_still_be_home(poi, edited, policy):
        row["private"] = True
    update_pois(change, [row | {"poi_key": poi.key}])


def remove_poi(change: WriteTransaction, poi_id: str) -> None:
    """A merged duplicate is gone already, and must not take the other place with it."""
    if (poi := find_poi(change, poi_id)).poi_id == poi_id:
        update_pois(change, [{"poi_key": poi.key, "deleted": True}])


def is_unvouched(poi: Row[Any], policy: Policy) -> bool:
    return poi.provisional or _kind(poi, policy).placeholder


def _kind(poi: Any, policy: Policy) -> Kind:
    return policy.kind_of(poi.category, poi.categories)


def _could_still_be_home(old: Row[Any], new: PoiPatch, policy: Policy) -> bool:
    """Whether a home loses its category, and no other says what it is now."""
    now = _kind(new, policy)
    return _kind(old, policy).private and not (now.private or now.recognised)


def _says_nothing(poi: PoiPatch, policy: Policy) -> bool:
    return _kind(poi, policy).placeholder or not (poi.category or poi.categories)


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


def update_pois(change: WriteTransaction, rows: list[dict[str, Any]]) -> None:
    if rows:
        change.connection.execute(_UPDATE, [row | {"revision": change.revision} for row in rows])
        change.bump_catalogue_revision()


# Plain columns come back, since SQLite 3.40 gets IS NULL wrong in a RETURNING clause.
_ADD = (
    update(pois)
    .where(pois.c.key.in_(IN_VALUES))
    .values(visitors=pois.c.visitors + bindparam("people"))
    .values(checkins=pois.c.checkins + bindparam("visits"))
    .returning(*pois.c["name", "category", "private", "provisional", "visitors", "checkins"])
)
_DEFAULT_POLICY = Policy()


def add_visits(
    change: WriteTransaction, visitors: Mapping[int, int], checkins: Mapping[int, int]
) -> None:
    """Keeps both counts exact. Takes each place's gain or loss, by key."""
    keys_by_gain = defaultdict(list)
    for key in visitors.keys() | checkins.keys():
        keys_by_gain[visitors.get(key, 0), checkins.get(key, 0)].append(key)
    keys_by_gain.pop((0, 0), None)
    crossed = False
    for (people, visits), keys in keys_by_gain.items():
        gains = {"people": people, "visits": visits, "revision": change.revision}
        for name, category, *state in execute_in_chunks(change.connection, _ADD, keys, **gains):
            # Whether strangers may see a place must not wait for the replicas' next poll.
            private, provisional, now, total = state
            if private is None and min(now, now - people) <= HOUSEHOLD_AND_GUESTS:
                kind = _DEFAULT_POLICY.kind_of(category, name=name)
                before = is_held_back(kind, private, provisional, now - people, total - visits)
                crossed |= is_held_back(kind, *state) != before
    if crossed:
        change.bump_catalogue_revision()
