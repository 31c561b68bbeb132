"""Model files on S3-compatible storage, reached through the usual AWS_* variables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

# S3 wants parts of at least 5 MiB.
CHUNK_BYTES = 8 << 20


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url
        with self._as_os_error():
            self._store = S3Store.from_url(
                url,
                # Plain HTTP is used only where AWS_ENDPOINT_URL asks for it.
                client_options={"timeout": timedelta(minutes=10), "allow_http": True},
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )

    def write(self, name: str, pieces: Iterable[memoryview]) -> None:
        chunks = (
            bytes(piece[start : start + CHUNK_BYTES])
            for piece in pieces
            for start in range(0, len(piece), CHUNK_BYTES)
        )
        with self._as_os_error():
            self._store.put(name, chunks, chunk_size=CHUNK_BYTES)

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
            raise OSError(f"{self._url}: {str(error).splitlines()[0]}") from error
