"""Feedback in SQL."""

from sqlalchemy import Connection, delete, func, insert, select

from wherenext.app.database.clock import now
from wherenext.app.database.tables import feedback, pois
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.database.users import bump_or_add_user, bump_user_revisions, find_user
from wherenext.app.feedback.schemas import Feedback, Kind, StoredFeedback
from wherenext.app.fields import from_micros
from wherenext.app.pois.store import find_poi
from wherenext.recommender.types import FEEDBACK_KINDS


def store_feedback(change: WriteTransaction, user_id: str, sent: Feedback) -> StoredFeedback:
    poi_key = find_poi(change, sent.poi_id, or_deleted=True).key
    row = {"user_key": bump_or_add_user(change, user_id), "kind": sent.kind, "poi_key": poi_key}
    kind = FEEDBACK_KINDS[sent.kind]
    if kind.cancels:
        theirs = delete(feedback).filter_by(user_key=row["user_key"], poi_key=poi_key)
        change.connection.execute(theirs.where(feedback.c.kind.in_(kind.cancels)))
    # A click counts once in each list, and the others once in all, so a retry is safe.
    request_id, repeat = sent.request_id, None
    if kind.once or request_id:
        same = select(feedback.c.time, feedback.c.request_id).filter_by(**row)
        same = same if kind.once else same.filter_by(request_id=request_id)
        repeat = change.connection.execute(same.limit(1)).first()
    if repeat:
        time, request_id = repeat
    else:
        latest = change.connection.scalar(select(func.max(feedback.c.time)).filter_by(**row))
        time = max(now(), (latest or 0) + 1)
        change.connection.execute(insert(feedback), row | {"time": time, "request_id": request_id})
    return StoredFeedback(
        poi_id=sent.poi_id, kind=sent.kind, request_id=request_id, timestamp=from_micros(time)
    )


def undo_feedback(change: WriteTransaction, user_id: str, poi_id: str, kind: Kind) -> None:
    poi_key = find_poi(change, poi_id, or_deleted=True).key
    if (user_key := find_user(change.connection, user_id)) is not None:
        change.connection.execute(
            delete(feedback).filter_by(user_key=user_key, kind=kind, poi_key=poi_key)
        )
        bump_user_revisions(change, [user_key])


def read_feedback(
    connection: Connection, user_key: int | None, kind: str | None = None
) -> list[StoredFeedback]:
    """Newest first."""
    statement = (
        select(feedback, pois.c.poi_id)
        .join(pois, pois.c.key == feedback.c.poi_key)
        .where(feedback.c.user_key == user_key)
        .order_by(feedback.c.time.desc())
    )
    if kind:
        statement = statement.where(feedback.c.kind == kind)
    rows = connection.execute(statement)
    return [StoredFeedback(**row._asdict(), timestamp=from_micros(row.time)) for row in rows]
