"""Immutable model versions: publish, load, list and delete."""

import fcntl
import re
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from mmap import ACCESS_READ, MAP_PRIVATE, mmap
from pathlib import Path

import numpy as np

from wherenext.model_store.files import Files, Folder
from wherenext.model_store.format import decode, encode
from wherenext.recommender.types import UnusableModel

_FILE_NAME = re.compile(r"(\d{8}T\d{6}Z-[0-9a-f]{4})\.model")


def published_at(version: str) -> datetime:
    return datetime.fromisoformat(version.partition("-")[0])


class ModelStore:
    def __init__(self, location: str) -> None:
        """`location` is a folder, or `s3://bucket/prefix`."""
        self._files: Files
        if location.startswith("s3://"):
            from wherenext.model_store.bucket import Bucket

            self._files = Bucket(location)
        else:
            self._files = Folder(Path(location))

    def publish(self, arrays: Mapping[str, np.ndarray]) -> str:
        """Stores a new version durably, and returns its name."""
        taken = self.versions()
        while (version := f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(2)}") in taken:
            continue
        self._files.write(f"{version}.model", encode(arrays))
        return version

    def load(self, version: str, shared_folder: Path | None = None) -> dict[str, np.ndarray]:
        """Checked, read-only arrays. Processes that pass the same folder share their memory.

        They map a copy, because a process dies if a file that it has mapped is cut short.
        """
        name = f"{version}.model"
        try:
            if shared_folder is None:
                return decode(self._own_copy(name))
            return self._decode_shared_copy(name, shared_folder)
        except FileNotFoundError:
            raise UnusableModel("its file is missing") from None

    def versions(self) -> list[str]:
        matches = map(_FILE_NAME.fullmatch, self._files.names())
        return sorted(match[1] for match in matches if match)

    def delete(self, version: str) -> None:
        self._files.delete(f"{version}.model")

    def _own_copy(self, name: str) -> mmap:
        # Unlike the heap, a map goes back to the system as soon as the model is dropped.
        memory = mmap(-1, max(1, self._files.size(name)), MAP_PRIVATE)
        for chunk in self._files.read(name):
            memory.write(chunk)
        return memory

    def _decode_shared_copy(self, name: str, folder: Path) -> dict[str, np.ndarray]:
        copy = folder / name
        with (folder / "models.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not copy.exists():
                # An earlier copy lives on for as long as some process maps it.
                for earlier in folder.glob("*.model"):
                    earlier.unlink()
                Folder(folder).write(name, map(memoryview, self._files.read(name)))
            try:
                with copy.open("rb") as file:
                    empty = copy.stat().st_size == 0
                    return decode(b"" if empty else mmap(file.fileno(), 0, access=ACCESS_READ))
            except UnusableModel:
                copy.unlink()
                raise
