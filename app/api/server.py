"""Runs the API in one process or several, with the worker beside it."""

import contextlib
import gc
import logging
import os
import shutil
import signal
import socket
import sys
from functools import partial
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from wherenext.app.database.engine import Database
from wherenext.app.jobs.worker import Worker
from wherenext.app.keys.store import valid_keys
from wherenext.app.problem import Problem
from wherenext.app.runtime.logs import configure_logs
from wherenext.app.runtime.scratch import scratch_folder
from wherenext.app.settings import Settings
from wherenext.training.process import when_parent_dies

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 20


def run(settings: Settings, host: str, port: int, workers: int = 1, retrain: bool = True) -> None:
    configure_logs(settings)
    # uvicorn raises the signal again once it has drained, and the cleanup below must still run.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with contextlib.ExitStack() as stack, contextlib.suppress(KeyboardInterrupt):
        listener = stack.enter_context(_bind(host, port))
        database = stack.enter_context(contextlib.closing(Database.open(settings)))
        valid_keys(settings, database)
        if retrain:
            stack.enter_context(Worker(settings, database).in_background())
        port = listener.getsockname()[1]
        log.info("Starting on http://%s:%d. `wherenext keys` shows the keys.", host, port)
        if workers == 1:
            server = uvicorn.Server(_config(settings, 1, None))
            server.run([listener])
            started = server.started
        else:
            folder = stack.enter_context(scratch_folder())  # for shared metrics and the model
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
            group = Multiprocess(_config(settings, workers, folder), sockets=[listener])
            group.run()
            started = all(process.exitcode != STARTUP_FAILURE for process in group.processes)
        if not started:
            raise Problem("The server could not start. The log above says why.")


def _bind(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        detail = f"Cannot listen on {host}:{port}: {error.strerror}. Pass another --host or --port."
        raise Problem(detail) from None
    return listener


def _config(settings: Settings, workers: int, shared_folder: Path | None) -> uvicorn.Config:
    return uvicorn.Config(
        partial(_serving_app, settings, shared_folder),
        factory=True,
        workers=workers,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        # Longer than the idle time of common proxies, which would otherwise meet closed sockets.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=30,
    )


def _serving_app(settings: Settings, shared_folder: Path | None) -> ASGIApp:
    if shared_folder is not None:
        configure_logs(settings)
        when_parent_dies(partial(_leave, shared_folder))
    # What imports create lives for ever, so the collector need not look at it, now or later.
    gc.disable()
    from wherenext.app.api.app import create_app

    app = create_app(settings, shared_folder)
    gc.freeze()
    # Requests leave few cycles, and the default pace of collection shows in the slowest answers.
    gc.set_threshold(20_000, 50, 50)
    gc.enable()
    return app


def _leave(shared_folder: Path) -> None:
    shutil.rmtree(shared_folder, ignore_errors=True)
    os.kill(os.getpid(), signal.SIGTERM)
