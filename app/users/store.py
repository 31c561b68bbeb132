"""The users' rows: an id, the key that stands for it, and the revision of their data."""

from sqlalchemy import Connection, bindparam, insert, select, update

from app.database.change import Change
from app.database.tables import users
from app.lookup import WANTED, in_parts

_KEY = select(users.c.key).where(users.c.user_id == bindparam("user_id"))
_TOUCH = update(users).where(users.c.key.in_(WANTED))


def find_user(connection: Connection, user_id: str) -> int | None:
    return connection.scalar(_KEY, {"user_id": user_id})


def add_users(change: Change, user_ids: list[str]) -> dict[str, int]:
    if not user_ids:
        return {}
    keys = dict(zip(user_ids, change.new_user_keys(len(user_ids)), strict=True))
    rows = [{"user_id": id, "key": key, "revision": change.revision} for id, key in keys.items()]
    change.connection.execute(insert(users), rows)
    return keys


def touch_users(change: Change, keys: list[int]) -> None:
    """Ends the life of these users' cached histories and answers, on every replica."""
    for wanted in in_parts(keys):
        change.connection.execute(_TOUCH, {"wanted": wanted, "revision": change.revision})


def touch_or_add_user(change: Change, user_id: str) -> int:
    key = find_user(change.connection, user_id)
    if key is None:
        return add_users(change, [user_id])[user_id]
    touch_users(change, [key])
    return key
