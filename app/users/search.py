"""Finds users for the operator to look at."""

from sqlalchemy import Connection, func, select

from wherenext.app.database.tables import checkins, users
from wherenext.app.users.schemas import User, Users


def find_users(connection: Connection, prefix: str, random: bool, limit: int) -> Users:
    found = (
        select(users.c.key, users.c.user_id)
        .where(func.substr(users.c.user_id, 1, len(prefix)) == prefix)
        .order_by(func.random() if random else users.c.user_id)
        .limit(limit)
        .subquery()
    )
    count = select(func.count()).where(checkins.c.user_key == found.c.key).scalar_subquery()
    rows = connection.execute(select(found.c.user_id, count))
    return Users(items=[User(user_id=user_id, checkins=count) for user_id, count in rows])
