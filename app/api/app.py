"""Builds the FastAPI application."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from wherenext.app.api.auth import RequestGuard
from wherenext.app.api.errors import on_http_error, on_invalid_request
from wherenext.app.api.middleware import AccessLog, RequestMiddleware
from wherenext.app.api.openapi import add_documentation
from wherenext.app.api.routes import (
    checkins,
    feedback,
    jobs,
    models,
    monitoring,
    pois,
    recommendations,
    users,
)
from wherenext.app.api.routing import add_routes
from wherenext.app.api.state import AppState
from wherenext.app.console.routes import add_console
from wherenext.app.database.engine import FOR_REQUESTS, Database
from wherenext.app.database.errors import as_problem
from wherenext.app.keys.store import KeyCache
from wherenext.app.models.loader import ModelLoader
from wherenext.app.runtime.redis_client import OptionalRedis
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore

log = logging.getLogger(__name__)

POLL_SECONDS = 1


def create_app(settings: Settings, shared_folder: Path | None = None) -> FastAPI:
    """Processes that are given the same `shared_folder` share one copy of the model."""
    app = FastAPI(
        title="wherenext",
        summary="Recommends places from check-ins.",
        version="1",
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        # A redirect would turn `/users/a/checkins/`, built with an empty id, into another call.
        redirect_slashes=False,
        exception_handlers={
            RequestValidationError: on_invalid_request,
            HTTPException: on_http_error,
        },
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    state = app.state
    state.settings = settings
    state.database = Database.open(settings, FOR_REQUESTS)
    state.redis = OptionalRedis(settings.redis_url)
    state.key_cache = KeyCache(settings, state.database)
    store = ModelStore(settings.model_location)
    state.model_loader = ModelLoader(state.database, store, shared_folder)
    logged = settings.access_log and settings.log_level in ("debug", "info")
    state.access_log = AccessLog() if logged else None

    busiest_first = recommendations, checkins, feedback, pois, users, jobs, models, monitoring
    add_routes(app, (module.router for module in busiest_first))
    add_documentation(app)
    add_console(app)
    guard = RequestGuard(settings, state.key_cache, state.redis)
    app.add_middleware(RequestMiddleware, guard, state.access_log)
    return app


@contextlib.asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    state = app.state
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(state.database.close)
        stack.push_async_callback(state.redis.close)
        if state.access_log:
            stack.callback(state.access_log.flush)
        await state.key_cache.refresh()
        await state.model_loader.refresh()
        state.serving = AppState(state.settings, state.database, state.model_loader, state.redis)
        await stack.enter_async_context(state.serving.running())
        woken = asyncio.Event()
        for work in (
            state.redis.relay_model_changes(woken),
            # Each by itself, or a revoked key would go on working while a model is slow to load.
            _keep_current(state.model_loader.refresh, woken),
            _keep_current(state.key_cache.refresh, asyncio.Event()),
        ):
            stack.callback(asyncio.create_task(work).cancel)
        yield


async def _keep_current(refresh: Callable[[], Awaitable[None]], woken: asyncio.Event) -> None:
    """Follows the keys or the model, so that no request has to wait for either."""
    last_error = None
    while True:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await woken.wait()
        woken.clear()
        try:
            await refresh()
            last_error = None
        except Exception as error:
            problem = as_problem(error)
            if last_error != str(problem):
                log.error("%s", problem or "Unexpected error", exc_info=problem is None)
            last_error = str(problem)
