"""Puts the application together."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.console.routes import add_console
from app.database.database import Database
from app.database.faults import as_problem
from app.http import monitoring
from app.http.access_log import AccessLog
from app.http.admission import Admission
from app.http.documentation import add_documentation
from app.http.paths import unescape_parameters
from app.http.problems import on_http_error, on_invalid_request
from app.http.shared import Shared
from app.http.shell import Shell
from app.jobs import routes as job_routes
from app.keys.keyring import Keyring
from app.routes import routers
from app.service import Service
from app.settings import Settings
from app.versions import routes as version_routes
from app.versions.active import ActiveModel
from model_store.store import ModelStore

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
    state.database = Database.open(settings)
    state.shared = Shared(settings.redis_url)
    state.keyring = Keyring(settings, state.database)
    store = ModelStore(settings.model_location)
    state.active_model = ActiveModel(state.database, store, shared_folder)
    logged = settings.access_log and settings.log_level in ("debug", "info")
    state.access_log = AccessLog() if logged else None

    # Routes are tried in order, and a flat list is tried faster than included routers are.
    ours = [*routers, job_routes.router, version_routes.router, monitoring.router]
    app.router.routes[:0] = [route for router in ours for route in router.routes]
    add_documentation(app)
    add_console(app)
    unescape_parameters(app)
    admission = Admission(settings, state.keyring, state.shared)
    app.add_middleware(Shell, admission, state.access_log)
    return app


@contextlib.asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    state = app.state
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(state.database.close)
        stack.push_async_callback(state.shared.close)
        if state.access_log:
            stack.callback(state.access_log.flush)
        await state.keyring.refresh()
        await state.active_model.refresh()
        state.service = Service(state.settings, state.database, state.active_model, state.shared)
        await stack.enter_async_context(state.service.running())
        woken = asyncio.Event()
        for work in (state.shared.relay_wakeups(woken), _keep_current(app, woken)):
            stack.callback(asyncio.create_task(work).cancel)
        yield


async def _keep_current(app: FastAPI, woken: asyncio.Event) -> None:
    """Follows keys and the model, so that no request has to wait for either."""
    complaint = None
    while True:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await woken.wait()
        woken.clear()
        try:
            await app.state.keyring.refresh()
            await app.state.active_model.refresh()
            complaint = None
        except Exception as error:
            problem = as_problem(error)
            if complaint != str(problem):
                log.error("%s", problem or "Unexpected error", exc_info=problem is None)
            complaint = str(problem)
