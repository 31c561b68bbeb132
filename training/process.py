"""Child processes. torch runs in one, since it and faiss each bring their own OpenMP."""

import multiprocessing
import os
import pkgutil
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.queues import SimpleQueue
from typing import Any, Self

from wherenext.training.config import Progress


def when_parent_dies(action: Callable[[], object]) -> None:
    parent = multiprocessing.parent_process()

    def watch() -> None:
        if parent is not None:
            parent.join()
            action()

    threading.Thread(target=watch, daemon=True).start()


_CONTEXT = multiprocessing.get_context("spawn")
_reports: SimpleQueue


class TorchProcess:
    def __enter__(self) -> Self:
        self._reports = _CONTEXT.SimpleQueue()
        self._pool = ProcessPoolExecutor(1, _CONTEXT, _start_child, (self._reports,))
        self._child = self._pool.submit(os.getpid)
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        if failure and not self._child.exception():
            with suppress(ProcessLookupError):
                os.kill(self._child.result(), signal.SIGTERM)
        self._pool.shutdown(cancel_futures=True)

    def call(
        self, function: str, *args: Any, progress: Progress | None = None, **kwargs: Any
    ) -> Any:
        """`function` is named as "module:name", so that only the child imports it."""
        if progress:
            kwargs["progress"] = _report
        result = self._pool.submit(_call, function, args, kwargs)
        result.add_done_callback(lambda _: self._reports.put(None))
        while report := self._reports.get():
            assert progress
            progress(*report)
        return result.result()


def _start_child(reports: SimpleQueue) -> None:
    global _reports
    _reports = reports
    # Threads that spin while they wait make training several times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    when_parent_dies(lambda: os._exit(1))


def _report(stage: str, done: float) -> None:
    _reports.put((stage, done))


def _call(function: str, args: tuple, kwargs: dict[str, Any]) -> Any:
    return pkgutil.resolve_name(function)(*args, **kwargs)
