"""Runs the API in one process or several, with the worker beside it."""

import contextlib
import gc
import logging
import os
import shutil
import signal
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FrameType

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import multiprocess

from wherenext.app.api.protocol import LimitedProtocol, allow_more_files
from wherenext.app.database.engine import Database
from wherenext.app.jobs.worker import Worker
from wherenext.app.keys.store import valid_keys
from wherenext.app.problem import Problem
from wherenext.app.runtime.logs import configure_logs
from wherenext.app.runtime.scratch import scratch_folder
from wherenext.app.runtime.signals import (
    STOP_SECONDS,
    children_ignore_ctrl_c,
    exit_at_once,
    in_background_after,
    limit_shutdown,
    on_stop,
)
from wherenext.app.settings import Settings
from wherenext.training.process import when_parent_dies

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 20


def run(settings: Settings, host: str, port: int, workers: int = 1, retrain: bool = True) -> None:
    on_stop(exit_at_once)
    configure_logs(settings)
    allow_more_files()
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(_bind(host, port))
        database = stack.enter_context(contextlib.closing(Database.open(settings)))
        valid_keys(settings, database)

        def start_worker() -> None:
            if retrain:
                stack.enter_context(Worker(settings, database).in_background())

        port = listener.getsockname()[1]
        log.info("Starting on http://%s:%d. `wherenext keys` shows the keys.", host, port)
        if workers == 1:
            server = _Server(_config(settings, 1, None), start_worker)
            # uvicorn raises the signal again once it has drained, and the cleanup must still run.
            on_stop(server.handle_exit)
            server.run([listener])
            started = server.started
        else:
            folder = stack.enter_context(scratch_folder())  # for shared metrics and the model
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
            group = _Supervisor(_config(settings, workers, folder), sockets=[listener])
            on_stop(group.handle_exit)
            start_worker()
            group.run()
            started = all(process.exitcode != STARTUP_FAILURE for process in group.processes)
        if not started:
            raise Problem("The server could not start. The log above says why.")


class _Server(uvicorn.Server):
    """uvicorn's own finishes starting before it stops, and waits for our cleanup for ever."""

    def __init__(self, config: uvicorn.Config, on_started: Callable[[], None] | None = None):
        super().__init__(config)
        self._on_started = on_started

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if not self.started:
            exit_at_once()
        super().handle_exit(sig, frame)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self._on_started:
            self._on_started()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        limit_shutdown()
        await super().shutdown(sockets)


# The supervisor takes no class for its children. They import this module, and so get ours.
multiprocess.Server = _Server  # type: ignore[misc]


class _Supervisor(multiprocess.Multiprocess):
    def init_processes(self) -> None:
        with children_ignore_ctrl_c():
            super().init_processes()

    def keep_subprocess_alive(self) -> None:
        for process in self.processes:
            # Or a child that dies while it is asked would be waited for, as if it hung.
            process.child_conn.close()
        super().keep_subprocess_alive()

    def handle_exit(self, sig: int, _frame: FrameType | None) -> None:
        """uvicorn's own first waits for a frozen child, and then for the others without limit."""
        self.signal_queue.append(sig)
        for process in self.processes:
            process.process.terminate()
        in_background_after(STOP_SECONDS, self._kill_all)
        limit_shutdown(STOP_SECONDS + 2)

    def _kill_all(self) -> None:
        for process in self.processes:
            process.process.kill()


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
        http=LimitedProtocol,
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
