"""Finding, starting and waiting for other programs."""

import os
import random
import shutil
import socket
import time
from contextlib import contextmanager, suppress
from itertools import count

import psutil
import pytest


def require(program, *folders):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    path = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{program} is missing")
    return path


# Below the ports that the system hands out, and a range for each process of a parallel run.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_FIRST_PORT = 10_000 + _WORKER % 20 * 1000
_PORTS = (_FIRST_PORT + number % 1000 for number in count(random.SystemRandom().randrange(1000)))


def free_port():
    """Nothing else is given it in the seconds that a server takes to start."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


@contextmanager
def frozen(pid):
    """Suspends a process and all that it has started."""
    parent = psutil.Process(pid)
    parent.suspend()
    family = [parent, *parent.children(recursive=True)]
    try:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return value
