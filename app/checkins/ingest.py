"""Stores the check-ins of many requests with a few statements."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

from sqlalchemy import insert, update

from wherenext.app.checkins.existing import CheckinKey, ExistingRows, read_existing
from wherenext.app.checkins.positions import fill_positions
from wherenext.app.checkins.schemas import CheckIn, Receipt, derived_id
from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.clock import now, to_micros
from wherenext.app.database.tables import checkin_aliases, checkins, pois
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.database.users import add_users, bump_user_revisions
from wherenext.app.pois.store import POI_KEYS, SURVIVORS, add_provisional, add_visits
from wherenext.app.problem import Problem

_UNPLACED = SURVIVORS.c.provisional & SURVIVORS.c.lat.is_(None)
_POIS = POI_KEYS.add_columns(_UNPLACED).where(pois.c.poi_id.in_(IN_VALUES))
_INSERT = insert(checkins)


def store_checkins(
    change: WriteTransaction, requests: list[list[CheckIn]]
) -> list[Receipt | Problem]:
    """A request that is refused stores nothing, and does not affect the others.

    Rolls back if nothing is new: retries and refusals are no data to train on.
    """
    poi_ids = {c.poi_id for sent in requests for c in sent}
    found = list(execute_in_chunks(change.connection, _POIS, poi_ids))
    if merged := {old: {"poi_id": new} for old, new, *_ in found if old != new}:
        requests = [[c.model_copy(update=merged.get(c.poi_id)) for c in sent] for sent in requests]
    everything = [c for sent in requests for c in sent]
    poi_keys, start = {id: key for _, id, key, _ in found}, now()
    known = read_existing(change.connection, everything, poi_keys, start)
    batch = _Batch(known, {id for _, id, _, unplaced in found if unplaced}, start)
    outcomes: list[Receipt | Problem] = []
    for sent in requests:
        try:
            outcomes.append(batch.accept(sent))
        except Problem as problem:
            outcomes.append(problem)
    if batch.visits or batch.rerated or batch.aliases:
        batch.write(change)
    else:
        change.connection.rollback()
    return outcomes


class _Batch:
    """Decides in memory what is new, then writes it."""

    def __init__(self, known: ExistingRows, unplaced: set[str], start: int) -> None:
        self.known = known
        self.unplaced = unplaced
        self.visits: list[CheckinKey] = []
        self.rerated: list[CheckinKey] = []
        self.aliases: dict[str, CheckinKey] = {}
        self.new_pois: dict[str, CheckIn] = {}
        self.positions: dict[int, CheckIn] = {}
        # Check-ins without a time are all distinct, and keep their order.
        self.clock: Iterator[int] = count(start)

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
                if visit.poi_id in self.unplaced and checkin.lat is not None:
                    self.positions.setdefault(self.known.poi_keys[visit.poi_id], checkin)
            elif checkin.rating not in (None, self.known.ratings.get(visit)):
                self.rerated.append(visit)
                self.known.ratings[visit] = checkin.rating
            ids.append(self.known.visits[visit] or derived_id(visit.poi_id, visit.time))
            if (id := checkin.checkin_id) and id not in self.known.by_id:
                self.known.by_id[id] = visit
                if id not in (ids[-1], derived_id(visit.poi_id, visit.time)):
                    self.aliases[id] = visit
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
                    " or send its lat and lon with the check-in. 0,0 counts as unknown.",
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
                time = earlier.time if earlier else self._free_time(checkin)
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

    def _free_time(self, checkin: CheckIn) -> int:
        pair = checkin.user_id, checkin.poi_id
        return next(time for time in self.clock if (*pair, time) not in self.known.visits)

    def write(self, change: WriteTransaction) -> None:
        user_keys, poi_keys = self.known.user_keys, self.known.poi_keys
        user_ids = dict.fromkeys(visit.user_id for visit in self.visits + self.rerated)
        bump_user_revisions(change, [user_keys[id] for id in user_ids if id in user_keys])
        user_keys |= add_users(change, [id for id in user_ids if id not in user_keys])
        poi_keys |= add_provisional(change, self.new_pois)
        fill_positions(change, self.positions)

        def key(visit: CheckinKey) -> dict[str, int]:
            user_id, poi_id, time = visit
            return {"user_key": user_keys[user_id], "poi_key": poi_keys[poi_id], "time": time}

        ids, ratings, connection = self.known.visits, self.known.ratings, change.connection
        rows = [
            {**key(new), "checkin_id": ids[new], "rating": ratings[new], "arrival": arrival}
            for new, arrival in zip(self.visits, self.clock, strict=False)
        ]
        if rows:
            connection.execute(_INSERT, rows)
        for old in self.rerated:
            connection.execute(update(checkins).filter_by(**key(old)).values(rating=ratings[old]))
        if aliases := [{**key(old), "checkin_id": id} for id, old in self.aliases.items()]:
            connection.execute(insert(checkin_aliases), aliases)
        first_visits = {(visit.user_id, visit.poi_id) for visit in self.visits} - self.known.pairs
        visitors = Counter(poi_keys[poi_id] for _, poi_id in first_visits)
        add_visits(change, visitors, Counter(poi_keys[visit.poi_id] for visit in self.visits))
