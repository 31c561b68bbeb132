"""Serves recommendations that reflect every write committed before the request."""

import asyncio
import time
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from wherenext.app.database.engine import Database
from wherenext.app.models.loader import ModelLoader
from wherenext.app.pois.replica import CatalogueReplica
from wherenext.app.recommendations.cache import (
    ANONYMOUS,
    ResponseCache,
    Revisions,
    read_revisions,
)
from wherenext.app.recommendations.histories import HistoryCache
from wherenext.app.recommendations.live_visits import LiveVisits
from wherenext.app.recommendations.params import Context, ListParams
from wherenext.app.recommendations.response import RenderedResponse, render
from wherenext.app.runtime.batcher import Batcher, for_each
from wherenext.app.runtime.redis_client import OptionalRedis
from wherenext.app.settings import Settings
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import History, Query, Ranking

# Enough to share their reads, and few enough that other requests are not kept waiting.
_USERS_AT_ONCE = 16
# A long query string, such as a deep page's, is seldom seen twice.
MAX_CACHED_QUERY = 1000


class ListRequest(NamedTuple):
    params: ListParams
    user_id: str = ANONYMOUS
    poi_id: str | None = None
    geojson: bool = False
    # What `params` was parsed from. Without it, the response is not cached.
    query_string: bytes | None = None


class ListResult(NamedTuple):
    response: RenderedResponse
    user_key: int | None
    cached: bool


_Task = tuple[ListRequest, Revisions, History]
_Ranked = tuple[ListRequest, Revisions, Query, Ranking]
_Key = tuple[object, ...] | None


class RecommendationService:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        model_loader: ModelLoader,
        redis: OptionalRedis,
        thread: Executor,
    ) -> None:
        self.replica = CatalogueReplica(database, settings.policy)
        self._models = model_loader
        self._diversity = settings.diversity
        self._database = database
        self._recommender = Recommender(self.replica.catalogue, None)
        self._live_visits = LiveVisits(database, self._recommender.retriever.trends)
        # SQLite answers these key lookups sooner than a thread would wake, and never waits.
        self._revisions = Batcher[str, Revisions](
            partial(read_revisions, database), None if database.is_sqlite else thread
        )
        self._histories = HistoryCache(database, thread)
        self._responses = ResponseCache(settings, redis)
        # Taking several lists through each step in a row keeps its code in the processor's caches.
        self._computing = Batcher[_Task, tuple[_Key, RenderedResponse]](self._compute_each, None)

    async def start(self) -> None:
        await self.replica.poll()
        await self.sync()
        await asyncio.to_thread(self.recommender.warm_up)
        await self.follow_trends()

    async def follow_trends(self) -> None:
        if self.recommender.model:
            await self._live_visits.poll()

    async def sync(self, user_id: str = ANONYMOUS) -> Revisions:
        """Brings the catalogue and the model up to now."""
        revisions = await self._revisions.submit(user_id)
        await self.replica.sync_to(revisions.catalogue_revision)
        await self._models.sync_to(revisions.model_version)
        return revisions

    async def respond(self, request: ListRequest) -> ListResult:
        revisions = await self.sync(request.user_id)
        key = self._cache_key(request, revisions)
        if key and (response := self._responses.local.get(key)):
            return ListResult(response, revisions.user_key, cached=True)

        history = self._histories.cached(revisions)
        # A trip to Redis costs about as much as ranking. It pays where it saves one to SQL too.
        sharing = history is None
        if key and sharing and (response := await self._responses.fetch_shared(key)):
            self._responses.local[key] = response
            return ListResult(response, revisions.user_key, cached=True)
        if history is None:
            history = await self._histories.read(revisions)

        key, response = await self._computing.submit((request, revisions, history))
        if key:
            self._responses.local[key] = response
            if sharing:
                self._responses.share(key, response)
        return ListResult(response, revisions.user_key, cached=False)

    async def respond_to_each(
        self, params: ListParams, user_ids: list[str], geojson: bool = False
    ) -> list[ListResult]:
        results: list[ListResult] = []
        for start in range(0, len(user_ids), _USERS_AT_ONCE):
            some = user_ids[start : start + _USERS_AT_ONCE]
            responding = [self.respond(ListRequest(params, id, geojson=geojson)) for id in some]
            results += await asyncio.gather(*responding)
        return results

    def _compute_each(self, tasks: list[_Task]) -> list[tuple[_Key, RenderedResponse] | Exception]:
        return for_each(self._render, for_each(self._rank, tasks))

    def _rank(self, task: _Task) -> _Ranked:
        request, revisions, history = task
        context = Context(self.recommender, self.replica, history, self._diversity, request.poi_id)
        query = request.params.query(context)
        return request, revisions, query, request.params.rank(context, query)

    def _render(self, ranked: _Ranked) -> tuple[_Key, RenderedResponse]:
        request, revisions, query, ranking = ranked
        response = render(ranking, query, self.replica, self._models.version, request.geojson)
        return self._cache_key(request, revisions), response

    @property
    def recommender(self) -> Recommender:
        catalogue, model = self.replica.catalogue, self._models.model
        if self._recommender.model is not model or self._recommender.catalogue is not catalogue:
            self._recommender = Recommender(catalogue, model)
            self._live_visits = LiveVisits(self._database, self._recommender.retriever.trends)
        return self._recommender

    def _cache_key(self, request: ListRequest, revisions: Revisions) -> _Key:
        params, _, poi_id, geojson, query_string = request
        if query_string is None or len(query_string) > MAX_CACHED_QUERY:
            return None
        now = time.time()
        minute = now // 60 if params.time_dependent else len(self.replica.catalogue.ended(now))
        asked = type(params).__name__, poi_id, query_string, geojson, minute
        user = revisions.user_key, revisions.user_revision
        model = self._models.version, self.recommender.retriever.trends.clock.until
        return *asked, *user, *model, self.replica.cache_version
