"""Training in a process of its own, where a crash or a leak cannot touch serving."""

import contextlib
import logging
import multiprocessing
import os
import signal
import sys
from multiprocessing.connection import Connection
from typing import NamedTuple, Self

from wherenext.app.database.errors import as_problem
from wherenext.app.jobs.result import JobResult
from wherenext.app.runtime.logs import configure_logs
from wherenext.app.runtime.signals import children_ignore_ctrl_c
from wherenext.app.settings import Settings
from wherenext.training.config import Progress
from wherenext.training.process import when_parent_dies

log = logging.getLogger(__name__)

GRACE_SECONDS = 2


class ProgressUpdate(NamedTuple):
    stage: str
    done: float


class Failure(NamedTuple):
    reason: str


class Stopped:
    """The child was asked to stop by someone else: systemd, say, signals all of a service."""


_STOPPED_BY_SIGTERM = 128 + signal.SIGTERM
_STOP_CODES = (-signal.SIGINT, -signal.SIGTERM, _STOPPED_BY_SIGTERM)


class TrainingProcess:
    """Leaving the `with` block ends the child and all that it has started."""

    def __init__(self, settings: Settings, tune_seconds: float | None) -> None:
        context = multiprocessing.get_context("spawn")
        self._messages, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_run, args=(settings, tune_seconds, sender))
        with sender, children_ignore_ctrl_c():
            self._process.start()
        assert self._process.pid is not None
        self._group = self._process.pid

    def receive(self, timeout: float) -> ProgressUpdate | JobResult | Failure | Stopped | None:
        if not self._messages.poll(timeout):
            return None
        try:
            return self._messages.recv()
        except EOFError:
            self._process.join(1)
            code = self._process.exitcode
            if code in _STOP_CODES:
                return Stopped()
            hint = " The machine may have run out of memory." if code == -signal.SIGKILL else ""
            return Failure(f"The training process died with exit code {code}.{hint}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        # Asked first, so that it releases its semaphores.
        self._process.terminate()
        self._process.join(GRACE_SECONDS)
        self._process.kill()
        # The group does not exist while the child is still starting.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._group, signal.SIGKILL)
        self._process.join()
        self._process.close()
        self._messages.close()


def _run(settings: Settings, tune_seconds: float | None, parent: Connection) -> None:
    os.setpgrp()
    when_parent_dies(lambda: os.killpg(os.getpid(), signal.SIGKILL))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_STOPPED_BY_SIGTERM))
    os.nice(settings.training_niceness)
    configure_logs(settings)
    result = _train(settings, tune_seconds, lambda *step: parent.send(ProgressUpdate(*step)))
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it is about to leave anyway
    parent.send(result)


def _train(
    settings: Settings, tune_seconds: float | None, progress: Progress
) -> JobResult | Failure:
    try:
        from wherenext.app.jobs.train import train_and_store

        return train_and_store(settings, tune_seconds, progress)
    except Exception as error:
        if problem := as_problem(error):
            return Failure(problem.detail)
        log.exception("Training failed")
        first_line = str(error).partition("\n")[0]
        return Failure(f"Training failed with {type(error).__name__}: {first_line}")
