"""Real server processes on one core, leaving the other to whatever sends the requests."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.support.programs import free_port, listening

KEY = "the-key-of-the-benchmarks"
WHERENEXT = [sys.executable, "-m", "wherenext.app.cli"]
SERVER_CORE, CLIENT_CORE = ["taskset", "-c", "0"], ["taskset", "-c", "1"]


class Server(NamedTuple):
    client: httpx.Client
    pid: int
    seconds_to_start: float


@contextmanager
def running(command: list[str], variables: dict[str, str]) -> Iterator[subprocess.Popen]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=os.environ | variables, stdout=quiet, stderr=quiet) as child:
        try:
            yield child
        finally:
            child.terminate()


@contextmanager
def serving(command: list[str], variables: dict[str, str]) -> Iterator[Server]:
    port, started = free_port(), time.perf_counter()
    with running([*SERVER_CORE, *command, "--port", str(port)], variables) as child:
        while not listening(port):
            assert child.poll() is None, f"{command} ended"
            time.sleep(0.02)
        seconds, headers = time.perf_counter() - started, {"Authorization": f"Bearer {KEY}"}
        url = f"http://127.0.0.1:{port}"
        with httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False) as client:
            yield Server(client, child.pid, seconds)


def wherenext(variables: dict[str, str], *flags: str) -> AbstractContextManager[Server]:
    command = [*WHERENEXT, "serve", "--no-retrain", *flags]
    return serving(command, variables | {"WHERENEXT_ADMIN_KEY": KEY})


@contextmanager
def copy_of(data_dir: Path) -> Iterator[dict[str, str]]:
    """The variables of a service that a benchmark may write to."""
    with tempfile.TemporaryDirectory() as folder:
        yield {"WHERENEXT_DATA_DIR": str(shutil.copytree(data_dir, Path(folder, "data")))}
