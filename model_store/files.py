"""Where model files are kept. A file appears whole or not at all."""

import fcntl
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

_CHUNK_BYTES = 256 << 10


class Files(Protocol):
    """Failures are `OSError`s, and a missing file is a `FileNotFoundError`."""

    def write(self, name: str, pieces: Iterable[memoryview]) -> None: ...
    def size(self, name: str) -> int: ...
    def read(self, name: str) -> Iterator[bytes]: ...
    def delete(self, name: str) -> None: ...
    def names(self) -> list[str]: ...


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, name: str, pieces: Iterable[memoryview]) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # One job writes at a time, so any partial file is what a killed writer left.
        for leftover in self.path.glob("*.model.partial"):
            leftover.unlink(missing_ok=True)
        partial = self.path / f"{name}.partial"
        try:
            with partial.open("xb") as file:
                file.writelines(pieces)
                file.flush()
                _sync(file.fileno())
            partial.replace(self.path / name)
        finally:
            partial.unlink(missing_ok=True)
        self._sync_names()

    def size(self, name: str) -> int:
        return (self.path / name).stat().st_size

    def read(self, name: str) -> Iterator[bytes]:
        with (self.path / name).open("rb") as file:
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def names(self) -> list[str]:
        return [path.name for path in self.path.glob("*")]

    def _sync_names(self) -> None:
        folder = os.open(self.path, os.O_RDONLY)
        try:
            _sync(folder)
        finally:
            os.close(folder)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        # There, fsync stops at the drive's cache. Network drives cannot do more.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
