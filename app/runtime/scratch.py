"""A temporary folder for users' data, which must not outlast even a process that is killed."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "wherenext-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Also removes the folders of processes that were killed, which no lock holds any more."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            # A new folder may be about to be locked.
            if folder.stat().st_mtime < time.time() - 10:
                with _locked(folder):
                    shutil.rmtree(folder)
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name, _locked(Path(name)):
        yield Path(name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
