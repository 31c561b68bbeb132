"""The one statement that tells a replica how fresh its copies are."""

from typing import NamedTuple

from sqlalchemy import select

from app.database.database import Database
from app.database.tables import state, users
from app.lookup import WANTED, look_up

# No user has this id.
NOBODY = ""

_HEADS = select(
    users.c.user_id,
    state.c.catalogue_revision,
    state.c.model_version,
    users.c.key,
    users.c.revision,
).select_from(state.outerjoin(users, users.c.user_id.in_(WANTED)))


class Head(NamedTuple):
    catalogue_revision: int
    model_version: str | None
    user_key: int | None = None
    user_revision: int | None = None


def read_heads(database: Database, user_ids: list[str]) -> list[Head]:
    with database.read() as connection:
        heads = {id: Head(*head) for id, *head in look_up(connection, _HEADS, set(user_ids))}
    unknown = Head(*next(iter(heads.values()))[:2])
    return [heads.get(id, unknown) for id in user_ids]
