"""What SQL already holds about the check-ins that are about to be stored."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from app.checkins.schemas import CheckIn, read_derived_id
from app.database.tables import checkins, pois, users
from app.lookup import WANTED, look_up

_USERS = select(users.c.user_id, users.c.key).where(users.c.user_id.in_(WANTED))
_POIS = select(pois.c.poi_id, pois.c.key).where(pois.c.poi_id.in_(WANTED))
VISITS_WITH_IDS = (
    select(users.c.user_id, pois.c.poi_id, checkins.c.time, checkins.c.checkin_id)
    .join_from(checkins, users, users.c.key == checkins.c.user_key)
    .join(pois, pois.c.key == checkins.c.poi_key)
)
_BY_ID = VISITS_WITH_IDS.where(checkins.c.checkin_id.in_(WANTED))
# SQLite scans the table for a list of pairs, so ask for each user with each place, a few at a time.
_BY_PAIR = select(
    checkins.c.user_key, checkins.c.poi_key, checkins.c.time, checkins.c.checkin_id
).where(
    checkins.c.user_key.in_(bindparam("users", expanding=True)),
    checkins.c.poi_key.in_(bindparam("pois", expanding=True)),
)
_PAIRS_PER_STATEMENT = 32


class Visit(NamedTuple):
    """What makes two check-ins the same."""

    user_id: str
    poi_id: str
    time: int


@dataclass(frozen=True)
class Known:
    user_keys: dict[str, int]
    poi_keys: dict[str, int]
    by_id: dict[str, Visit]
    visits: dict[Visit, str | None]  # with the caller's id, where there was one
    pairs: set[tuple[str, str]]  # who has been where

    def named(self, checkin_id: str, user_id: str) -> Visit | None:
        """By a caller's id, or by the one that we gave this user's check-in."""
        derived = read_derived_id(checkin_id)
        ours = derived and Visit(user_id, *derived)
        return self.by_id.get(checkin_id) or (ours if ours in self.visits else None)


def read_known(connection: Connection, sent: list[CheckIn]) -> Known:
    user_keys = dict(look_up(connection, _USERS, {c.user_id for c in sent}))
    poi_keys = dict(look_up(connection, _POIS, {c.poi_id for c in sent}))
    named = look_up(connection, _BY_ID, {c.checkin_id for c in sent if c.checkin_id})
    known = Known(user_keys, poi_keys, {id: Visit(*visit) for *visit, id in named}, {}, set())

    ids = {
        (user_keys[c.user_id], poi_keys[c.poi_id]): (c.user_id, c.poi_id)
        for c in sent
        if c.user_id in user_keys and c.poi_id in poi_keys
    }
    pairs = sorted(ids)
    for start in range(0, len(pairs), _PAIRS_PER_STATEMENT):
        some_users, some_pois = zip(*pairs[start : start + _PAIRS_PER_STATEMENT], strict=True)
        wanted = {"users": list(set(some_users)), "pois": list(set(some_pois))}
        for user_key, poi_key, time, checkin_id in connection.execute(_BY_PAIR, wanted).all():
            if pair := ids.get((user_key, poi_key)):
                known.pairs.add(pair)
                known.visits[Visit(*pair, time)] = checkin_id
    return known
