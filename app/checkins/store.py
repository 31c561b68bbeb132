"""Stores the check-ins of many requests with a few statements."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

from sqlalchemy import insert

from app.checkins.known import Known, Visit, read_known
from app.checkins.schemas import CheckIn, Receipt, derived_id
from app.database.change import Change
from app.database.clock import now
from app.database.tables import checkins
from app.fields import to_micros
from app.pois.store import add_provisional
from app.pois.visitors import add_visitors
from app.problem import Problem
from app.users.store import add_users, touch_users

_INSERT = insert(checkins)


def store_checkins(change: Change, requests: list[list[CheckIn]]) -> list[Receipt | Problem]:
    """A request that is refused stores nothing, and does not affect the others."""
    intake = _Intake(read_known(change.connection, [c for sent in requests for c in sent]))
    outcomes: list[Receipt | Problem] = []
    for sent in requests:
        try:
            outcomes.append(intake.accept(sent))
        except Problem as problem:
            outcomes.append(problem)
    if intake.visits:
        intake.write(change)
    return outcomes


class _Intake:
    """Decides in memory what is new, then writes it."""

    def __init__(self, known: Known) -> None:
        self.known = known
        self.visits: list[Visit] = []
        self.new_pois: dict[str, CheckIn] = {}
        # Check-ins without a time are all distinct, and keep their order.
        self.clock: Iterator[int] = count(now())

    def accept(self, sent: list[CheckIn]) -> Receipt:
        new_pois = self._new_pois(sent)
        visits = self._visits(sent)
        # From here on nothing is refused.
        self.new_pois |= new_pois
        before, ids = len(self.visits), []
        for checkin, visit in zip(sent, visits, strict=True):
            if visit not in self.known.visits:
                self.visits.append(visit)
                self.known.visits[visit] = checkin.checkin_id
                if checkin.checkin_id:
                    self.known.by_id[checkin.checkin_id] = visit
            ids.append(self.known.visits[visit] or derived_id(visit.poi_id, visit.time))
        stored = len(self.visits) - before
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

    def _visits(self, sent: list[CheckIn]) -> list[Visit]:
        named: dict[str, Visit] = {}
        visits = []
        for checkin in sent:
            id = checkin.checkin_id
            earlier = (self.known.named(id, checkin.user_id) or named.get(id)) if id else None
            if checkin.timestamp:
                time = to_micros(checkin.timestamp)
            else:
                time = earlier.time if earlier else next(self.clock)
            visit = Visit(checkin.user_id, checkin.poi_id, time)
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

    def write(self, change: Change) -> None:
        user_keys, poi_keys = self.known.user_keys, self.known.poi_keys
        user_ids = dict.fromkeys(visit.user_id for visit in self.visits)
        touch_users(change, [user_keys[id] for id in user_ids if id in user_keys])
        user_keys |= add_users(change, [id for id in user_ids if id not in user_keys])
        poi_keys |= add_provisional(change, self.new_pois)
        rows = [
            {
                "user_key": user_keys[visit.user_id],
                "poi_key": poi_keys[visit.poi_id],
                "time": visit.time,
                "checkin_id": self.known.visits[visit],
            }
            for visit in self.visits
        ]
        change.connection.execute(_INSERT, rows)
        first_visits = {(visit.user_id, visit.poi_id) for visit in self.visits} - self.known.pairs
        add_visitors(change, Counter(poi_keys[poi_id] for _, poi_id in first_visits))
