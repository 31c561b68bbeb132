"""Model files on S3-compatible storage, reached through the usual AWS_* variables."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

# S3 wants parts of at least 5 MiB.
CHUNK_BYTES = 8 << 20
SILENCE_SECONDS = 15.0
TRANSFER_SECONDS = 600.0


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url
        with self._as_os_error():
            self._store = _client(url, SILENCE_SECONDS)
            # The server says nothing until a whole part has arrived.
            self._uploading = _client(url, TRANSFER_SECONDS)

    def write(self, name: str, pieces: Iterable[memoryview]) -> None:
        chunks = (
            bytes(piece[start : start + CHUNK_BYTES])
            for piece in pieces
            for start in range(0, len(piece), CHUNK_BYTES)
        )
        with self._as_os_error():
            self._uploading.put(name, chunks, chunk_size=CHUNK_BYTES)

    def size(self, name: str) -> int:
        with self._as_os_error():
            return self._store.head(name)["size"]

    def read(self, name: str) -> Iterator[bytes]:
        with self._as_os_error():
            yield from map(bytes, self._store.get(name).stream(CHUNK_BYTES))

    def delete(self, name: str) -> None:
        with self._as_os_error():
            self._store.delete(name)

    def names(self) -> list[str]:
        with self._as_os_error():
            return [file["path"] for file in self._store.list_with_delimiter()["objects"]]

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except BaseError as error:
            raise OSError(f"{self._url}: {_summary(str(error))}") from error


def _client(url: str, silence_seconds: float) -> S3Store:
    return S3Store.from_url(
        url,
        client_options={
            "timeout": timedelta(seconds=TRANSFER_SECONDS),
            "read_timeout": timedelta(seconds=silence_seconds),
            "allow_http": True,  # used only where AWS_ENDPOINT_URL asks for it
        },
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
    )


def _summary(error: str) -> str:
    """S3's own code and message are in the XML that follows the first line."""
    first_line = error.partition("\n")[0].partition("<")[0].strip()
    said = (re.search(f"<{tag}>(.*?)</{tag}>", error) for tag in ("Code", "Message"))
    return f"{first_line} {': '.join(part[1] for part in said if part)}".strip()
