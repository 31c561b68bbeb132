"""Lets concurrent requests share one trip to the database."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# Passes of the loop, of microseconds each, in which callers who were just answered can ask again.
# Without them, busy connections split into two groups that alternate, at twice the trips.
_YIELDS_TO_GATHER = 3


class Batcher(Generic[Item, Result]):
    """Runs `work` on all waiting items at once, and never on a batch that began before them.

    `work` returns a result or an exception for each item. With no `thread` it runs on the loop.
    """

    def __init__(
        self, work: Callable[[list[Item]], Sequence[Result | Exception]], thread: Executor | None
    ) -> None:
        self._work = work
        self._thread = thread
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._draining: asyncio.Task[None] | None = None

    def submit(self, item: Item) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        self._waiting.append((item, future))
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        while self._waiting:
            for _ in range(_YIELDS_TO_GATHER):
                await asyncio.sleep(0)
            batch, self._waiting = self._waiting, []
            results = await self._run([item for item, _ in batch])
            for (_, future), result in zip(batch, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        self._draining = None

    async def _run(self, items: list[Item]) -> Sequence[Result | Exception]:
        try:
            if self._thread is None:
                return self._work(items)
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._work, items)
        except Exception as error:
            return [error] * len(items)


def for_each(
    step: Callable[[Item], Result], items: Iterable[Item | Exception]
) -> list[Result | Exception]:
    """One step of a batch's work, in which an item that fails does not affect the others."""
    results: list[Result | Exception] = []
    for item in items:
        try:
            results.append(item if isinstance(item, Exception) else step(item))
        except Exception as error:
            results.append(error)
    return results
