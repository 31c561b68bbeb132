"""Loads the model that SQL names as active."""

import asyncio
import logging
import time
from pathlib import Path

from wherenext.app.database.engine import Database
from wherenext.app.database.errors import as_problem
from wherenext.app.models.registry import fallback_order
from wherenext.model_store.store import ModelStore
from wherenext.recommender.model import Model
from wherenext.recommender.types import UnusableModel

log = logging.getLogger(__name__)

# Requests wait this long for a new version. After that the old one answers until it is ready.
LOAD_WAIT_SECONDS = 0.5
RETRY_SECONDS = 30


class ModelLoader:
    def __init__(
        self, database: Database, store: ModelStore, shared_folder: Path | None = None
    ) -> None:
        self.version: str | None = None
        self.model: Model | None = None
        self._database = database
        self._store = store
        self._shared_folder = shared_folder
        self._unusable: dict[str, float] = {}  # when each may be tried again
        self._loading: asyncio.Task[None] | None = None
        self._wait_ends = 0.0

    async def sync_to(self, version: str | None) -> None:
        """`version` is what a read saw in `state.model_version`."""
        if version == self.version or version in self._unusable:
            return
        loading = self._start_loading()
        if (wait := self._wait_ends - time.monotonic()) > 0:
            await asyncio.wait([loading], timeout=wait)

    async def refresh(self) -> None:
        """Waits until the active version, or else the last good one, is served."""
        if self._loading is not None:
            await asyncio.wait([self._loading])
        await asyncio.wait([self._start_loading()])

    async def check(self, version: str) -> None:
        """Raises `UnusableModel` unless the version can be served."""
        await asyncio.to_thread(lambda: Model.from_arrays(self._store.load(version)))
        self._unusable.pop(version, None)

    def _start_loading(self) -> asyncio.Task[None]:
        if self._loading is None or self._loading.done():
            self._loading = asyncio.create_task(self._load_best())
            self._wait_ends = time.monotonic() + LOAD_WAIT_SECONDS
        return self._loading

    async def _load_best(self) -> None:
        # SQL is asked again, because a slow read can report a version that was since replaced.
        try:
            candidates = await asyncio.to_thread(self._candidates)
        except Exception as error:
            if as_problem(error) is None:
                raise
            return
        self._unusable = {v: time for v, time in self._unusable.items() if v in candidates}
        for version in candidates:
            if version == self.version or await self._try_loading(version):
                return
        if not candidates:
            self.version = self.model = None

    async def _try_loading(self, version: str) -> bool:
        if self._unusable.get(version, 0) > time.monotonic():
            return False
        try:
            model = await asyncio.to_thread(self._load, version)
        except Exception as error:
            self._unusable[version] = time.monotonic() + RETRY_SECONDS
            expected = isinstance(error, UnusableModel | OSError)
            log.error("Cannot serve model %s: %s", version, error, exc_info=not expected)
            return False
        self._unusable.pop(version, None)
        self.version, self.model = version, model
        log.info("Serving model %s", version)
        return True

    def _candidates(self) -> list[str]:
        with self._database.read() as connection:
            return fallback_order(connection)

    def _load(self, version: str) -> Model:
        model = Model.from_arrays(self._store.load(version, self._shared_folder))
        _ = model.index  # built here, in the thread, rather than by the first request
        return model
