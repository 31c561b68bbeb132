"""The users' rows: an id, the key that stands for it, and the revision of their data."""

from sqlalchemy import Connection, bindparam, insert, select, update

from wherenext.app.database.batches import IN_VALUES, in_chunks
from wherenext.app.database.tables import users
from wherenext.app.database.transaction import WriteTransaction

_KEY = select(users.c.key).where(users.c.user_id == bindparam("user_id"))
_TOUCH = update(users).where(users.c.key.in_(IN_VALUES))


def find_user(connection: Connection, user_id: str) -> int | None:
    return connection.scalar(_KEY, {"user_id": user_id})


def add_users(change: WriteTransaction, user_ids: list[str]) -> dict[str, int]:
    if not user_ids:
        return {}
    keys = dict(zip(user_ids, change.new_user_keys(len(user_ids)), strict=True))
    rows = [{"user_id": id, "key": key, "revision": change.revision} for id, key in keys.items()]
    change.connection.execute(insert(users), rows)
    return keys


def bump_user_revisions(change: WriteTransaction, keys: list[int]) -> None:
    """Invalidates these users' cached histories and responses, on every replica."""
    for wanted in in_chunks(keys):
        change.connection.execute(_TOUCH, {"wanted": wanted, "revision": change.revision})


def bump_or_add_user(change: WriteTransaction, user_id: str) -> int:
    key = find_user(change.connection, user_id)
    if key is None:
        return add_users(change, [user_id])[user_id]
    bump_user_revisions(change, [key])
    return key
