"""Stores the check-ins of many requests with a few statements."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from wherenext.app.checkins.schemas import CheckIn, Receipt, derived_id, read_derived_id
from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.clock import now, to_micros
from wherenext.app.database.tables import checkins, pois, users
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.database.users import add_users, bump_user_revisions
from wherenext.app.pois.store import POI_KEYS, add_provisional, add_visits
from wherenext.app.problem import Problem

_USERS = select(users.c.user_id, users.c.key).where(users.c.user_id.in_(IN_VALUES))
_POIS = POI_KEYS.where(pois.c.poi_id.in_(IN_VALUES))
VISITS_WITH_IDS = (
    select(users.c.user_id, pois.c.poi_id, checkins.c.time, checkins.c.checkin_id)
    .join_from(checkins, users, users.c.key == checkins.c.user_key)
    .join(pois, pois.c.key == checkins.c.poi_key)
)
_BY_ID = VISITS_WITH_IDS.where(checkins.c.checkin_id.in_(IN_VALUES))
# SQLite scans the table for a list of pairs, so ask for each user with each place, a few at a time.
_BY_PAIR = select(*checkins.c["user_key", "poi_key", "time", "checkin_id", "rating"]).where(
    checkins.c.user_key.in_(bindparam("users", expanding=True)),
    checkins.c.poi_key.in_(bindparam("pois", expanding=True)),
)
_PAIRS_PER_STATEMENT = 32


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
    visits: dict[CheckinKey, str | None]  # with the caller's id, where there was one
    ratings: dict[CheckinKey, float | None]
    pairs: set[tuple[str, str]]  # who has been where

    def named(self, checkin_id: str, user_id: str) -> CheckinKey | None:
        """By a caller's id, or by the one that we gave this user's check-in."""
        derived = read_derived_id(checkin_id)
        ours = derived and CheckinKey(user_id, *derived)
        return self.by_id.get(checkin_id) or (ours if ours in self.visits else None)


def read_existing(
    connection: Connection, sent: list[CheckIn], poi_keys: dict[str, int]
) -> ExistingRows:
    user_keys = dict(execute_in_chunks(connection, _USERS, {c.user_id for c in sent}))
    named = execute_in_chunks(connection, _BY_ID, {c.checkin_id for c in sent if c.checkin_id})
    known = ExistingRows(
        user_keys, poi_keys, {id: CheckinKey(*visit) for *visit, id in named}, {}, {}, set()
    )

    ids = {
        (user_keys[c.user_id], poi_keys[c.poi_id]): (c.user_id, c.poi_id)
        for c in sent
        if c.user_id in user_keys and c.poi_id in poi_keys
    }
    pairs = sorted(ids)
    for start in range(0, len(pairs), _PAIRS_PER_STATEMENT):
        some_users, some_pois = zip(*pairs[start : start + _PAIRS_PER_STATEMENT], strict=True)
        wanted = {"users": list(set(some_users)), "pois": list(set(some_pois))}
        for user_key, poi_key, time, checkin_id, rating in connection.execute(
            _BY_PAIR, wanted
        ).all():
            if pair := ids.get((user_key, poi_key)):
                known.pairs.add(pair)
                known.visits[CheckinKey(*pair, time)] = checkin_id
                known.ratings[CheckinKey(*pair, time)] = rating
    return known


_INSERT = insert(checkins)


def store_checkins(
    change: WriteTransaction, requests: list[list[CheckIn]]
) -> list[Receipt | Problem]:
    """A request that is refused stores nothing, and does not affect the others."""
    poi_ids = {c.poi_id for sent in requests for c in sent}
    found = list(execute_in_chunks(change.connection, _POIS, poi_ids))
    if merged := {old: {"poi_id": new} for old, new, _ in found if old != new}:
        requests = [[c.model_copy(update=merged.get(c.poi_id)) for c in sent] for sent in requests]
    everything = [c for sent in requests for c in sent]
    batch = _Batch(read_existing(change.connection, everything, {id: key for _, id, key in found}))
    outcomes: list[Receipt | Problem] = []
    for sent in requests:
        try:
            outcomes.append(batch.accept(sent))
        except Problem as problem:
            outcomes.append(problem)
    if batch.visits or batch.rerated:
        batch.write(change)
    return outcomes


class _Batch:
    """Decides in memory what is new, then writes it."""

    def __init__(self, known: ExistingRows) -> None:
        self.known = known
        self.visits: list[CheckinKey] = []
        self.rerated: list[CheckinKey] = []
        self.new_pois: dict[str, CheckIn] = {}
        # Check-ins without a time are all distinct, and keep their order.
        self.clock: Iterator[int] = count(now())

    def accept(self, sent: list[CheckIn]) -> Receipt:
        new_pois = self._new_pois(sent)
        visits = self._visits(sent)
        # From here on nothing is refused.
        self.new_pois |= new_pois
        before, ids = len(self.visits) + len(self.rerated), []
        for checkin, visit in zip(sent, visits, strict=True):
            if visit not in self.known.visits:
                self.visits.append(visit)
                self.known.visits[visit] = checkin.checkin_id
                self.known.ratings[visit] = checkin.rating
                if checkin.checkin_id:
                    self.known.by_id[checkin.checkin_id] = visit
            elif checkin.rating not in (None, self.known.ratings.get(visit)):
                self.rerated.append(visit)
                self.known.ratings[visit] = checkin.rating
            ids.append(self.known.visits[visit] or derived_id(visit.poi_id, visit.time))
        stored = len(self.visits) + len(self.rerated) - before
        return {"stored": stored, "duplicates": len(sent) - stored, "checkin_ids": ids}

    def _new_pois(self, sent: list[CheckIn]) -> dict[str, CheckIn]:
        unknown = [
            c for c in sent if c.poi_id not in self.known.poi_keys and c.poi_id not in self.new_pois
        ]
        placed = {c.poi_id: c for c in reversed(unknown) if c.lat is not None}
        for checkin in unknown:
            if checkin.poi_id not in placed:
                raise Problem(
                    f"There is no place {checkin.poi_id!r}. Create it with PUT /pois/{{poi_id}},"
                    " or send its lat and lon with the check-in.",
                    field="poi_id",
                )
        return placed

    def _visits(self, sent: list[CheckIn]) -> list[CheckinKey]:
        named: dict[str, CheckinKey] = {}
        visits = []
        for checkin in sent:
            id = checkin.checkin_id
            earlier = (self.known.named(id, checkin.user_id) or named.get(id)) if id else None
            if checkin.timestamp:
                time = to_micros(checkin.timestamp)
            else:
                time = earlier.time if earlier else next(self.clock)
            visit = CheckinKey(checkin.user_id, checkin.poi_id, time)
            if earlier and earlier != visit:
                raise Problem(
                    f"The checkin_id {id!r} already names a check-in with another user, place"
                    " or time. Give each check-in its own id.",
                    status=409,
                    field="checkin_id",
                )
            if id:
                named[id] = visit
            visits.append(visit)
        return visits

    def write(self, change: WriteTransaction) -> None:
        user_keys, poi_keys = self.known.user_keys, self.known.poi_keys
        user_ids = dict.fromkeys(visit.user_id for visit in self.visits + self.rerated)
        bump_user_revisions(change, [user_keys[id] for id in user_ids if id in user_keys])
        user_keys |= add_users(change, [id for id in user_ids if id not in user_keys])
        poi_keys |= add_provisional(change, self.new_pois)
        rows = [
            {
                "user_key": user_keys[visit.user_id],
                "poi_key": poi_keys[visit.poi_id],
                "time": visit.time,
                "checkin_id": self.known.visits[visit],
                "rating": self.known.ratings[visit],
                "arrival": next(self.clock),
            }
            for visit in self.visits
        ]
        if rows:
            change.connection.execute(_INSERT, rows)
        for user_id, poi_id, time in self.rerated:
            same = {"user_key": user_keys[user_id], "poi_key": poi_keys[poi_id], "time": time}
            rating = self.known.ratings[CheckinKey(user_id, poi_id, time)]
            change.connection.execute(update(checkins).filter_by(**same).values(rating=rating))
        first_visits = {(visit.user_id, visit.poi_id) for visit in self.visits} - self.known.pairs
        visitors = Counter(poi_keys[poi_id] for _, poi_id in first_visits)
        add_visits(change, visitors, Counter(poi_keys[visit.poi_id] for visit in self.visits))
