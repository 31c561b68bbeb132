"""Dismissals and clicks in SQL."""

from sqlalchemy import Connection, delete, insert, select

from app.database.change import Change
from app.database.clock import now
from app.database.tables import feedback, pois
from app.feedback.schemas import Feedback, Kind, StoredFeedback
from app.fields import from_micros
from app.pois.store import find_place
from app.users.store import find_user, touch_or_add_user, touch_users


def store_feedback(change: Change, user_id: str, sent: Feedback) -> StoredFeedback:
    poi_key = find_place(change, sent.poi_id, or_deleted=True).key
    row = {"user_key": touch_or_add_user(change, user_id), "kind": sent.kind, "poi_key": poi_key}
    same = select(feedback.c.time, feedback.c.request_id).filter_by(**row)
    earlier = change.connection.execute(same).all()
    # A place is dismissed once, and clicked once in each list, so a retry is safe.
    request_id = sent.request_id
    repeats = [
        e for e in earlier if sent.kind == "dismiss" or (request_id and e.request_id == request_id)
    ]
    if repeats:
        time, request_id = repeats[0]
    else:
        time = max([now(), *(e.time + 1 for e in earlier)])
        change.connection.execute(insert(feedback), row | {"time": time, "request_id": request_id})
    return StoredFeedback(
        poi_id=sent.poi_id, kind=sent.kind, request_id=request_id, timestamp=from_micros(time)
    )


def undo_dismissal(change: Change, user_id: str, poi_id: str) -> None:
    poi_key = find_place(change, poi_id, or_deleted=True).key
    if (user_key := find_user(change.connection, user_id)) is not None:
        change.connection.execute(
            delete(feedback).filter_by(user_key=user_key, kind="dismiss", poi_key=poi_key)
        )
        touch_users(change, [user_key])


def read_feedback(
    connection: Connection, user_key: int | None, kind: Kind | None = None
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
