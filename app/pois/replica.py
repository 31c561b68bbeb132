"""This process's copy of the catalogue, which follows SQL by its changes."""

import asyncio
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
from sqlalchemy import bindparam, select

from wherenext.app.database.engine import Database
from wherenext.app.database.tables import pois, state
from wherenext.app.pois.name_index import NameIndex
from wherenext.app.pois.schemas import Visibility
from wherenext.app.pois.store import POI_ROW
from wherenext.recommender.catalogue import Catalogue, ColumnStore
from wherenext.recommender.pois import PoiTable, Policy


class PoiDetails(ColumnStore):
    """What callers are told about each place, beyond what the recommender needs."""

    DEFAULTS: ClassVar = {
        **dict.fromkeys(["poi_id", "name", "category", "region", "private"], (object, None)),
        **dict.fromkeys(["hidden", "deleted"], (bool, True)),
    }

    poi_id: np.ndarray
    name: np.ndarray
    category: np.ndarray
    region: np.ndarray
    private: np.ndarray  # as the operator set it
    hidden: np.ndarray
    deleted: np.ndarray

    def __init__(self) -> None:
        super().__init__()
        self.names = NameIndex(self.name)

    def update(self, keys: np.ndarray, columns: Mapping[str, Sequence[Any]]) -> None:
        size = len(self)
        self.make_room(keys)
        renamed = self.name[keys].tolist() != list(columns["name"])
        for name in self.DEFAULTS:
            getattr(self, name)[keys] = columns[name]
        if renamed or len(self) > size:
            self.names = NameIndex(self.name)


# Visitor counts bump no catalogue revision. They arrive by a poll this often.
POLL_SECONDS = 30.0
_ROWS_AT_ONCE = 2000


_REVISIONS = select(state.c.revision, state.c.catalogue_revision)
_CHANGED = select(*POI_ROW, *pois.c["poi_id", "name", "hidden", "deleted"]).where(
    pois.c.revision > bindparam("since")
)
_Columns = dict[str, tuple[Any, ...]]
Result = TypeVar("Result")


class CatalogueReplica:
    """The recommender's `catalogue` knows pois by key. This adds their ids and names."""

    def __init__(self, database: Database, policy: Policy) -> None:
        self.catalogue = Catalogue(policy)
        self.details = PoiDetails()
        self.keys: dict[str, int] = {}
        # The catalogue revision and the last poll. Replicas that agree on it share responses.
        self.cache_version = (-1, 0)
        self._database = database
        self._since = -1
        self._polled: int | None = None
        self._fetching = asyncio.Lock()
        self._scanning = asyncio.Lock()

    async def sync_to(self, catalogue_revision: int) -> None:
        if catalogue_revision > self.cache_version[0]:
            async with self._fetching:
                if catalogue_revision > self.cache_version[0]:
                    self.cache_version = (await self._fetch(), self.cache_version[1])

    async def poll(self) -> None:
        async with self._fetching:
            period = int(time.time() / POLL_SECONDS)
            catalogue_revision = await self._fetch()
            # While nothing changes, the revision keeps responses cached. While much does, no two
            # replicas poll the same revision, but they do poll in the same period.
            quiet = self._polled in (None, self._since)
            self.cache_version = (catalogue_revision, self._since if quiet else period)
            self._polled = self._since

    async def scan(self, reading: Callable[[], Result]) -> Result:
        """Runs a long read off the event loop, while no place can turn private under it."""
        # Scans queue among themselves, so that a change waits for one of them at most.
        async with self._scanning, self._fetching:
            return await asyncio.to_thread(reading)

    def keys_of(self, poi_ids: Iterable[str]) -> tuple[int, ...]:
        """Leaves out the ids that name no place."""
        return tuple([self.keys[poi_id] for poi_id in poi_ids if poi_id in self.keys])

    def describe(self, keys: np.ndarray) -> list[dict[str, Any]]:
        """The fields of `Poi`."""
        details, catalogue = self.details, self.catalogue
        columns = {
            "poi_id": details.poi_id[keys],
            "name": details.name[keys],
            "category": details.category[keys],
            "lat": _or_none(catalogue.lat[keys]),
            "lon": _or_none(catalogue.lon[keys]),
            "region": details.region[keys],
            "hidden": details.hidden[keys],
            "private": details.private[keys],
            "visitors": catalogue.visitors[keys].astype(int),
        }
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [
            dict(zip(columns, row, strict=True), visibility=self._visibility(key))
            for key, row in zip(keys.tolist(), rows, strict=True)
        ]

    def _visibility(self, key: int) -> Visibility:
        if self.catalogue.public[key]:
            return "public"
        if not self.catalogue.active[key]:
            return "hidden"
        private = self.details.private[key] or self.catalogue.policy.is_private(
            self.details.category[key]
        )
        return "private" if private else "held_back"

    async def _fetch(self) -> int:
        revision, catalogue_revision, changes = await asyncio.to_thread(self._read_changes)
        for table, details in changes:
            self.catalogue.update(table)
            self.details.update(table.key, details)
            self.keys.update(zip(details["poi_id"], table.key.tolist(), strict=True))
        self._since = revision
        return catalogue_revision

    def _read_changes(self) -> tuple[int, int, list[tuple[PoiTable, _Columns]]]:
        with self._database.read() as connection:
            # Read first: a change that commits in between is then fetched twice, not missed.
            revision, catalogue_revision = connection.execute(_REVISIONS).one()
            changed = connection.execute(_CHANGED, {"since": self._since})
            changes = [_split(rows) for rows in changed.partitions(_ROWS_AT_ONCE)]
        return revision, catalogue_revision, changes


def _split(rows: Iterable[Any]) -> tuple[PoiTable, _Columns]:
    names = _CHANGED.selected_columns.keys()
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    for repeated in ("category", "region"):
        columns[repeated] = tuple([text and sys.intern(text) for text in columns[repeated]])
    table = PoiTable.from_rows(zip(*(columns[column.name] for column in POI_ROW), strict=True))
    return table, {name: columns[name] for name in PoiDetails.DEFAULTS}


def _or_none(degrees: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(degrees), np.array(None), degrees)
