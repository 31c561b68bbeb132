"""Answers a question with what SQL held when it was asked, or later."""

import asyncio
import time
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from app.batcher import Batcher, for_each
from app.database.database import Database
from app.http.shared import Shared
from app.lists.answers import MAX_CACHED_QUERY, Answers
from app.lists.heads import NOBODY, Head, read_heads
from app.lists.histories import Histories
from app.lists.questions import Context, Question
from app.lists.rendering import Answer, render
from app.pois.directory import Directory
from app.settings import Settings
from app.versions.active import ActiveModel
from recommender.history import History
from recommender.query import Query, Ranking
from recommender.recommender import Recommender

# Enough to share their reads, and few enough that other requests get their turns.
_USERS_AT_ONCE = 16


class Asked(NamedTuple):
    question: Question
    user_id: str = NOBODY
    poi_id: str | None = None
    geojson: bool = False
    # What `question` was parsed from. Without it, the answer is not cached.
    query_string: bytes | None = None


class Outcome(NamedTuple):
    answer: Answer
    user_key: int | None
    cached: bool


_Task = tuple[Asked, Head, History]
_Ranked = tuple[Asked, Head, Query, Ranking]
_Key = tuple[object, ...] | None


class Lists:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        active_model: ActiveModel,
        shared: Shared,
        thread: Executor,
    ) -> None:
        self.directory = Directory(database, settings.policy)
        self._active = active_model
        self._diversity = settings.diversity
        self._recommender = Recommender(self.directory.catalogue, None)
        # SQLite answers these key lookups sooner than a thread would wake, and never waits.
        self._heads = Batcher[str, Head](
            partial(read_heads, database), None if database.is_sqlite else thread
        )
        self._histories = Histories(database, thread)
        self._answers = Answers(settings, shared)
        # Taking several lists through each step in a row keeps its code in the processor's caches.
        self._computing = Batcher[_Task, tuple[_Key, Answer]](self._compute_each, None)

    async def start(self) -> None:
        await self.directory.poll()
        await self.catch_up()
        await asyncio.to_thread(self._current_recommender().warm_up)

    async def catch_up(self, user_id: str = NOBODY) -> Head:
        """Brings the catalogue and the model up to now."""
        head = await self._heads.submit(user_id)
        await self.directory.follow(head.catalogue_revision)
        await self._active.follow(head.model_version)
        return head

    async def answer(self, asked: Asked) -> Outcome:
        head = await self.catch_up(asked.user_id)
        key = self._cache_key(asked, head)
        if key and (answer := self._answers.local.get(key)):
            return Outcome(answer, head.user_key, cached=True)

        history = self._histories.cached(head)
        # A trip to Redis costs about as much as ranking. It pays where it saves one to SQL too.
        sharing = history is None
        if key and sharing and (answer := await self._answers.fetch_shared(key)):
            self._answers.local[key] = answer
            return Outcome(answer, head.user_key, cached=True)
        if history is None:
            history = await self._histories.read(head)

        key, answer = await self._computing.submit((asked, head, history))
        if key:
            self._answers.local[key] = answer
            if sharing:
                self._answers.share(key, answer)
        return Outcome(answer, head.user_key, cached=False)

    async def answer_each(
        self, question: Question, user_ids: list[str], geojson: bool = False
    ) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for start in range(0, len(user_ids), _USERS_AT_ONCE):
            some = user_ids[start : start + _USERS_AT_ONCE]
            answering = [self.answer(Asked(question, id, geojson=geojson)) for id in some]
            outcomes += await asyncio.gather(*answering)
        return outcomes

    def _compute_each(self, tasks: list[_Task]) -> list[tuple[_Key, Answer] | Exception]:
        return for_each(self._render, for_each(self._rank, tasks))

    def _rank(self, task: _Task) -> _Ranked:
        asked, head, history = task
        recommender = self._current_recommender()
        context = Context(recommender, self.directory, history, self._diversity, asked.poi_id)
        query = asked.question.query(context)
        return asked, head, query, asked.question.rank(context, query)

    def _render(self, ranked: _Ranked) -> tuple[_Key, Answer]:
        asked, head, query, ranking = ranked
        answer = render(ranking, query, self.directory, self._active.version, asked.geojson)
        return self._cache_key(asked, head), answer

    def _current_recommender(self) -> Recommender:
        if self._recommender.model is not self._active.model:
            self._recommender = Recommender(self.directory.catalogue, self._active.model)
        return self._recommender

    def _cache_key(self, asked: Asked, head: Head) -> _Key:
        question, _, poi_id, geojson, query_string = asked
        if query_string is None or len(query_string) > MAX_CACHED_QUERY:
            return None
        minute = time.time() // 60 if question.follows_clock else None
        request = type(question).__name__, poi_id, query_string, geojson, minute
        data = head.user_key, head.user_revision, self.directory.edition, self._active.version
        return request + data
