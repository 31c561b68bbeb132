"""One thread makes every write of a process, so that concurrent requests share a commit."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

from app.batcher import Batcher
from app.checkins.schemas import CheckIn, Receipt
from app.checkins.store import store_checkins
from app.database.change import Change
from app.database.database import Database
from app.problem import Problem

Result = TypeVar("Result")


class Writer:
    """Each call is all or nothing, and returns once it is durable."""

    def __init__(self, database: Database, thread: Executor) -> None:
        self._database = database
        self._checkins = Batcher[list[CheckIn], Receipt](self._store_checkins, thread)
        self._edits = Batcher[Callable[[Change], Any], Any](self._apply_edits, thread)

    async def check_in(self, checkins: list[CheckIn]) -> Receipt:
        return await self._checkins.submit(checkins)

    async def edit(self, edit: Callable[[Change], Result]) -> Result:
        return await self._edits.submit(edit)

    def _store_checkins(self, requests: list[list[CheckIn]]) -> list[Receipt | Problem]:
        with self._database.change() as change:
            outcomes = store_checkins(change, requests)
            if not any(isinstance(outcome, dict) and outcome["stored"] for outcome in outcomes):
                # Retries and refusals alone are no new data to train on.
                change.connection.rollback()
        return outcomes

    def _apply_edits(self, edits: list[Callable[[Change], Any]]) -> list[Any]:
        outcomes = []
        with self._database.change() as change:
            for edit in edits:
                try:
                    with change.connection.begin_nested():
                        outcomes.append(edit(change))
                except Problem as problem:
                    outcomes.append(problem)
            if all(isinstance(outcome, Problem) for outcome in outcomes):
                change.connection.rollback()
        return outcomes
