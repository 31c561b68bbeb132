"""What is already stored about some check-ins, at a cost that does not grow with a history."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from wherenext.app.checkins.schemas import CheckIn, read_derived_id
from wherenext.app.database.batches import IN_VALUES, execute_in_chunks, select_for_rows
from wherenext.app.database.clock import SECOND, to_micros
from wherenext.app.database.tables import checkin_aliases, checkins, pois, users

_USERS = select(users.c.user_id, users.c.key).where(users.c.user_id.in_(IN_VALUES))
VISITS_WITH_IDS = (
    select(users.c.user_id, pois.c.poi_id, checkins.c.time, checkins.c.checkin_id)
    .join_from(checkins, users, users.c.key == checkins.c.user_key)
    .join(pois, pois.c.key == checkins.c.poi_key)
)
VISITS_WITH_ALIASES = (
    select(users.c.user_id, func.coalesce(pois.c.merged_into, pois.c.poi_id))
    .add_columns(*checkin_aliases.c["time", "checkin_id"])
    .join_from(checkin_aliases, users, users.c.key == checkin_aliases.c.user_key)
    .join(pois, pois.c.key == checkin_aliases.c.poi_key)
)
_BY_ID = VISITS_WITH_ALIASES.where(checkin_aliases.c.checkin_id.in_(IN_VALUES)).union_all(
    VISITS_WITH_IDS.where(checkins.c.checkin_id.in_(IN_VALUES))
)
# A row for each pair that has any check-in, with those in its span of time. `min` is one probe.
_IN_SPANS = """
    WITH sent (user_key, poi_key, since, until) AS (VALUES {rows})
    SELECT sent.user_key, sent.poi_key, c.time, c.checkin_id, c.rating
    FROM sent LEFT JOIN {join}
    WHERE (
        SELECT min(time) FROM checkins WHERE user_key = sent.user_key AND poi_key = sent.poi_key
    ) IS NOT NULL
"""
_IN_SPAN = """
    c.user_key = sent.user_key AND c.poi_key = sent.poi_key
    AND c.time BETWEEN sent.since AND sent.until
"""
_JOINS = {
    "sqlite": f"checkins c ON {_IN_SPAN}",
    # OFFSET keeps the planner from a hash join, which would read all of a pair's check-ins.
    "postgresql": f"LATERAL (SELECT * FROM checkins c WHERE {_IN_SPAN} OFFSET 0) c ON true",
}


class CheckinKey(NamedTuple):
    """What makes two check-ins the same."""

    user_id: str
    poi_id: str
    time: int


@dataclass(frozen=True)
class ExistingRows:
    user_keys: dict[str, int]
    poi_keys: dict[str, int]
    by_id: dict[str, CheckinKey]
    # With the caller's id, where there was one.
    visits: dict[CheckinKey, str | None] = field(default_factory=dict)
    ratings: dict[CheckinKey, float | None] = field(default_factory=dict)
    pairs: set[tuple[str, str]] = field(default_factory=set)  # who has been where

    def named(self, checkin_id: str, user_id: str) -> CheckinKey | None:
        """By a caller's id, or by the one that we gave this user's check-in."""
        derived = read_derived_id(checkin_id)
        ours = derived and CheckinKey(user_id, *derived)
        return self.by_id.get(checkin_id) or (ours if ours in self.visits else None)


def read_existing(
    connection: Connection, sent: list[CheckIn], poi_keys: dict[str, int], now: int
) -> ExistingRows:
    """Check-ins without a time will get one in the second that follows `now`."""
    user_keys = dict(execute_in_chunks(connection, _USERS, {c.user_id for c in sent}))
    named = execute_in_chunks(connection, _BY_ID, {c.checkin_id for c in sent if c.checkin_id})
    known = ExistingRows(user_keys, poi_keys, {id: CheckinKey(*visit) for *visit, id in named})

    ids, spans = {}, set[tuple[int, ...]]()
    for checkin in sent:
        if checkin.user_id in user_keys and checkin.poi_id in poi_keys:
            keys = user_keys[checkin.user_id], poi_keys[checkin.poi_id]
            ids[keys] = checkin.user_id, checkin.poi_id
            spans.update(keys + span for span in _spans(checkin, known, now))
    statement = _IN_SPANS.replace("{join}", _JOINS[connection.dialect.name])
    for user_key, poi_key, time, id, rating in select_for_rows(connection, statement, spans):
        known.pairs.add(pair := ids[user_key, poi_key])
        if time is not None:
            visit = CheckinKey(*pair, time)
            known.visits[visit], known.ratings[visit] = id, rating
    return known


def _spans(checkin: CheckIn, known: ExistingRows, now: int) -> Iterator[tuple[int, int]]:
    """The times at which it may be stored already."""
    yield (to_micros(checkin.timestamp),) * 2 if checkin.timestamp else (now, now + SECOND)
    if id := checkin.checkin_id:
        if earlier := known.by_id.get(id):
            yield earlier.time, earlier.time
        elif derived := read_derived_id(id):
            yield derived[1], derived[1]
