"""Everything that is stored about one user."""

from sqlalchemy import Connection, select

from app.checkins.history import newest_first, stored_checkin
from app.database.tables import pois
from app.feedback.served import served_lists
from app.feedback.store import read_feedback
from app.fields import from_micros
from app.lookup import WANTED, look_up
from app.problem import Problem
from app.users.schemas import ServedList, UserExport
from app.users.store import find_user

_POI_IDS = select(pois.c.key, pois.c.poi_id).where(pois.c.key.in_(WANTED))


def read_user(connection: Connection, user_id: str) -> UserExport:
    user_key = find_user(connection, user_id)
    if user_key is None:
        raise Problem("Nothing is stored about this user.", status=404, field="user_id")
    return UserExport(
        user_id=user_id,
        checkins=[stored_checkin(row) for row in connection.execute(newest_first(user_key))],
        feedback=read_feedback(connection, user_key),
        served_lists=_served_lists(connection, user_key),
    )


def _served_lists(connection: Connection, user_key: int) -> list[ServedList]:
    served = select(served_lists).filter_by(user_key=user_key).order_by(served_lists.c.id.desc())
    rows = connection.execute(served).all()
    listed = [[int(key) for key in row.pois.split(",") if key] for row in rows]
    poi_ids = dict(look_up(connection, _POI_IDS, set().union(*listed)))
    return [
        ServedList(
            **row._asdict(), timestamp=from_micros(row.time), poi_ids=[poi_ids[key] for key in keys]
        )
        for row, keys in zip(rows, listed, strict=True)
    ]
