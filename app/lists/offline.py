"""Lists for the command line, from the code that serves them. They are not recorded as served."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from sqlalchemy import select
from tqdm import tqdm

from app.database.database import Database
from app.database.tables import users
from app.http.shared import Shared
from app.lists.lists import Lists
from app.lists.questions import Question
from app.settings import Settings
from app.versions.active import ActiveModel
from model_store.store import ModelStore

_USERS_AT_ONCE = 256


def answer_offline(settings: Settings, question: Question, user_id: str | None) -> Iterator[bytes]:
    """The JSON of one user's list, or of every user's."""
    with (
        closing(Database.open(settings)) as database,
        ThreadPoolExecutor(1) as thread,
        asyncio.Runner() as runner,
    ):
        active_model = ActiveModel(database, ModelStore(settings.model_location))
        runner.run(active_model.refresh())
        lists = Lists(settings, database, active_model, Shared(None), thread)
        user_ids = _everyone(database) if user_id is None else [user_id]
        with tqdm(total=len(user_ids), unit=" users", delay=1, leave=False, disable=None) as bar:
            for start in range(0, len(user_ids), _USERS_AT_ONCE):
                some = user_ids[start : start + _USERS_AT_ONCE]
                outcomes = runner.run(lists.answer_each(question, some))
                for id, outcome in zip(some, outcomes, strict=True):
                    yield outcome.answer.body(user_id=id)
                bar.update(len(some))


def _everyone(database: Database) -> list[str]:
    with database.read() as connection:
        return list(connection.scalars(select(users.c.user_id).order_by(users.c.key)))
