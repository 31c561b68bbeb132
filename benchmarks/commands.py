"""Times whole commands."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil


def timed(data_dir: Path, command: str, *arguments: str | Path) -> str:
    """How long a command takes, and the most memory that its processes hold together."""
    environment = os.environ | {"WHERENEXT_DATA_DIR": str(data_dir)}
    started, peak = time.perf_counter(), 0
    child = psutil.Popen(
        [sys.executable, "-m", "wherenext.app.cli", command, *arguments], env=environment
    )
    while child.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [child, *child.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.1)
    assert child.returncode == 0
    return f"wherenext {command}: {time.perf_counter() - started:.1f} s, {peak / 2**30:.2f} GiB"
