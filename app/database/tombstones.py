"""Keeps a running import from bringing back users who are erased or merged meanwhile.

A tombstone is a hash of the id under that import's own salt, and both go when the import ends.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2s

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update
from sqlalchemy.exc import SQLAlchemyError

from wherenext.app.database.clock import DAY, now
from wherenext.app.database.engine import Database
from wherenext.app.database.scrub import request_scrub
from wherenext.app.database.tables import running_imports, tombstones, users
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.problem import Problem


@contextmanager
def running_import(database: Database) -> Iterator[str]:
    """Yields the salt that `retired_users` takes. Enter it before the files are read."""
    salt = secrets.token_hex(16)
    with database.transaction() as connection:
        connection.execute(insert(running_imports).values(salt=salt, seen_at=now()))
    try:
        yield salt
    finally:
        # If this fails, `expire_imports` does it later.
        with suppress(Problem, SQLAlchemyError), database.transaction() as connection:
            _end(connection, running_imports.c.salt == salt)


def retired_users(
    change: WriteTransaction, salt: str, user_ids: Iterable[str]
) -> dict[str, str | None]:
    """Those who went since the import began: the id that each was merged into, or None."""
    connection = change.connection
    alive = update(running_imports).filter_by(salt=salt).values(seen_at=now())
    if not connection.execute(alive).rowcount:
        raise Problem("The import was silent for over a day. Run it again to complete it.")
    heirs = select(tombstones.c.digest, users.c.user_id).where(tombstones.c.salt == salt)
    heirs = heirs.outerjoin(users, users.c.key == tombstones.c.merged_into)
    if not (heir_of := dict(connection.execute(heirs).all())):
        return {}
    return {id: heir_of[digest] for id in user_ids if (digest := _digest(salt, id)) in heir_of}


def any_import_runs(connection: Connection) -> bool:
    return connection.scalar(select(running_imports.c.salt).limit(1)) is not None


def add_tombstones(change: WriteTransaction, user_id: str, merged_into: int | None = None) -> None:
    """Call it before the user's row is deleted. An id's first tombstone stands."""
    connection = change.connection
    for salt in connection.scalars(select(running_imports.c.salt)).all():
        key = select(users.c.key).filter_by(user_id=user_id).scalar_subquery()
        inherited = update(tombstones).where(tombstones.c.merged_into == key)
        connection.execute(inherited.values(merged_into=merged_into))
        row = {"salt": salt, "digest": _digest(salt, user_id)}
        if not connection.execute(select(tombstones).filter_by(**row)).first():
            connection.execute(insert(tombstones).values(**row, merged_into=merged_into))


def expire_imports(database: Database) -> None:
    """For one that was killed."""
    silent = running_imports.c.seen_at < now() - DAY
    with database.read() as connection:
        found = connection.scalar(select(running_imports.c.salt).where(silent))
    if found:
        with database.transaction() as connection:
            _end(connection, silent)


def _end(connection: Connection, which: ColumnElement[bool]) -> None:
    connection.execute(delete(running_imports).where(which))
    ended = tombstones.c.salt.not_in(select(running_imports.c.salt))
    if connection.execute(delete(tombstones).where(ended)).rowcount:
        request_scrub(connection)


def _digest(salt: str, user_id: str) -> str:
    return blake2s(user_id.encode(), key=salt.encode(), digest_size=16).hexdigest()
