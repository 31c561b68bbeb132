"""This process's copy of the catalogue, which follows SQL by its changes."""

import asyncio
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
import orjson
from sqlalchemy import Connection, bindparam, select

from wherenext.app.database.engine import Database
from wherenext.app.database.tables import pois, state
from wherenext.app.pois.name_index import NameIndex
from wherenext.app.pois.schemas import PoiDetails
from wherenext.app.pois.store import POI_ROW
from wherenext.recommender.catalogue import GROUPS, Catalogue
from wherenext.recommender.columns import ColumnStore
from wherenext.recommender.pois import PoiTable
from wherenext.recommender.policy import Policy


class PoiRecords(ColumnStore):
    """What callers are told about each place, beyond what the recommender needs."""

    DEFAULTS: ClassVar = {
        **dict.fromkeys(["poi_id", "name", "category", "private", "json"], (object, None)),
        **dict.fromkeys(["hidden", "closed", "deleted"], (bool, True)),
    }

    poi_id: np.ndarray
    name: np.ndarray
    category: np.ndarray
    private: np.ndarray  # as the operator set it
    hidden: np.ndarray
    closed: np.ndarray
    deleted: np.ndarray
    json: np.ndarray  # of its id and `PoiDetails`, without the closing brace

    def __init__(self) -> None:
        super().__init__()
        self.names = NameIndex(self.name)

    def update(self, keys: np.ndarray, columns: Mapping[str, Sequence[Any]]) -> None:
        size = len(self)
        self.make_room(keys)
        renamed = self.name[keys].tolist() != list(columns["name"])
        for name in self.DEFAULTS:
            getattr(self, name)[keys] = np.fromiter(columns[name], self.DEFAULTS[name][0])
        if renamed or len(self) > size:
            self.names = NameIndex(self.name)


# Visitor counts bump no catalogue revision. They arrive by a poll this often.
POLL_SECONDS = 30.0
_ROWS_AT_ONCE = 2000


_REVISIONS = select(state.c.revision, state.c.catalogue_revision)
_SHOWN = ["poi_id", *PoiDetails.model_fields]
_OTHERS = {*_SHOWN, "hidden", "closed", "deleted", "merged_into", "revision"} - {
    c.name for c in POI_ROW
}
_CHANGED = select(*POI_ROW, *pois.c[*sorted(_OTHERS)]).where(pois.c.revision > bindparam("since"))
_Columns = dict[str, Sequence[Any]]
Result = TypeVar("Result")


class CatalogueReplica:
    """The recommender's `catalogue` knows places by key. This adds their ids and names."""

    def __init__(self, database: Database, policy: Policy) -> None:
        self._start_empty(policy)
        # The catalogue revision and the last poll. Replicas that agree on it share responses.
        self.cache_version = (-1, 0)
        self._database = database
        self._polled: int | None = None
        self._fetching = asyncio.Lock()
        self._scanning = asyncio.Lock()

    def _start_empty(self, policy: Policy) -> None:
        self.catalogue = Catalogue(policy)
        self.records = PoiRecords()
        self.keys: dict[str, int] = {}  # a merged id has the key of the place that it joined
        self._since = -1
        self._newest: tuple[int, int, str] | None = None  # its revision, key and id

    async def sync_to(self, catalogue_revision: int) -> None:
        if catalogue_revision != self.cache_version[0]:
            async with self._fetching:
                if catalogue_revision != self.cache_version[0]:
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

    def describe(self, keys: np.ndarray, dead: np.ndarray) -> list[dict[str, Any]]:
        """The fields of `Poi`. `dead` has the places that people have stopped visiting."""
        records, catalogue = self.records, self.catalogue
        public = catalogue.public[keys]
        visibility = _first_true(
            "held_back",
            public=public,
            hidden=records.hidden[keys],
            closed=records.closed[keys],
            private=catalogue.private[keys],
        )
        unlisted = _first_true(
            None,
            errand=catalogue.errand[keys] & public,
            nameless=~catalogue.listing.findable[keys] & public,
            vague=catalogue.vague[keys] & public,
            dead=np.isin(keys, dead) & public,
        )
        columns = {
            "group": np.array(GROUPS)[catalogue.group[keys]],
            **{flag: getattr(records, flag)[keys] for flag in ("closed", "hidden", "private")},
            "visitors": catalogue.visitors[keys].astype(int),
            "visibility": visibility,
            "unlisted": unlisted,
        }
        described = orjson.loads(b"[%b]" % b",".join(json + b"}" for json in records.json[keys]))
        for name, column in columns.items():
            for poi, value in zip(described, column.tolist(), strict=True):
                poi[name] = value
        return described

    async def _fetch(self) -> int:
        since, revision, catalogue_revision, changes = await asyncio.to_thread(self._read_changes)
        if since != self._since:
            self._start_empty(self.catalogue.policy)
        merged: dict[str, str] = {}
        for table, columns in changes:
            self.catalogue.update(table)
            self.records.update(table.key, columns)
            self.keys.update(zip(columns["poi_id"], table.key.tolist(), strict=True))
            newest = max(zip(columns["revision"], columns["key"], columns["poi_id"], strict=True))
            self._newest = max(newest, self._newest or newest)
            pairs = zip(columns["poi_id"], columns["merged_into"], strict=True)
            merged |= {poi_id: survivor for poi_id, survivor in pairs if survivor}
        self.keys |= {poi_id: self.keys[survivor] for poi_id, survivor in merged.items()}
        self._since = revision
        return catalogue_revision

    def _read_changes(self) -> tuple[int, int, int, list[tuple[PoiTable, _Columns]]]:
        with self._database.read() as connection:
            # Read first: a change that commits in between is then fetched twice, not missed.
            revision, catalogue_revision = connection.execute(_REVISIONS).one()
            # A restored backup lacks the newest row that was seen, and reuses the lost keys.
            since = -1 if self._newest and not _holds(connection, *self._newest) else self._since
            changed = connection.execute(_CHANGED, {"since": since})
            changes = [_split(rows) for rows in changed.partitions(_ROWS_AT_ONCE)]
        return since, revision, catalogue_revision, changes


def _holds(connection: Connection, revision: int, key: int, poi_id: str) -> bool:
    same = pois.c.key == key, pois.c.poi_id == poi_id, pois.c.revision >= revision
    return connection.scalar(select(pois.c.key).where(*same)) is not None


def _split(rows: Sequence[Any]) -> tuple[PoiTable, _Columns]:
    names = _CHANGED.selected_columns.keys()
    columns: _Columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    columns["category"] = [text and sys.intern(text) for text in columns["category"]]
    for name in ("categories", "tags"):
        columns[name] = [labels or () for labels in columns[name]]
    columns["json"] = [
        orjson.dumps(dict(zip(_SHOWN, values, strict=True)), option=orjson.OPT_UTC_Z)[:-1]
        for values in zip(*(columns[name] for name in _SHOWN), strict=True)
    ]
    return PoiTable.from_rows(rows), columns


def _first_true(otherwise: str | None, **conditions: np.ndarray) -> np.ndarray:
    return np.select(list(conditions.values()), list(conditions), np.array(otherwise, object))
