"""Stopping on SIGTERM or Ctrl+C: cleanly at any moment, and within a limit."""

import logging
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from threading import Timer
from types import FrameType

log = logging.getLogger(__name__)

# Under the 30 s after which Kubernetes and our Compose file kill a process.
STOP_SECONDS = 25


def on_stop(handler: Callable[[int, FrameType | None], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def exit_at_once(*_signal: object) -> None:
    """For while there is nothing to clean up. An exception could be lost inside an import."""
    os._exit(0)


def limit_shutdown(seconds: float = STOP_SECONDS) -> None:
    """Ends the process if it is still there by then, which is as safe as a crash."""

    def give_up() -> None:
        log.error("Still busy %g s after the request to stop; exiting", seconds)
        os._exit(1)

    in_background_after(seconds, give_up)


def in_background_after(seconds: float, action: Callable[[], None]) -> None:
    """Unless the process has ended by then."""
    timer = Timer(seconds, action)
    timer.daemon = True
    timer.start()


@contextmanager
def children_ignore_ctrl_c() -> Iterator[None]:
    """It reaches the whole group, and a Python that is still starting would print a traceback."""
    resource_tracker.ensure_running()  # its first start would undo the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
