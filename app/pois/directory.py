"""This process's copy of the catalogue, which follows SQL by its changes."""

import asyncio
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import bindparam, select

from app.database.database import Database
from app.database.tables import pois, state
from app.pois.cards import Cards
from app.pois.places import PLACE
from app.pois.schemas import Visibility
from recommender.catalogue import Catalogue
from recommender.folding import fold
from recommender.places import Places
from recommender.policy import Policy

# Visitor counts are not announced. They arrive by a poll this often.
POLL_SECONDS = 30.0
_ROWS_AT_ONCE = 2000


_REVISIONS = select(state.c.revision, state.c.catalogue_revision)
_CHANGED = select(*PLACE, *pois.c["poi_id", "name", "hidden", "deleted"]).where(
    pois.c.revision > bindparam("since")
)
_Columns = dict[str, tuple[Any, ...]]
Result = TypeVar("Result")


class Directory:
    """The recommender's `catalogue` knows places by key. This adds their ids and names."""

    def __init__(self, database: Database, policy: Policy) -> None:
        self.catalogue = Catalogue(policy)
        self.cards = Cards()
        self.keys: dict[str, int] = {}
        # The last announcement and the last poll. Replicas that agree on it may share answers.
        self.edition = (-1, 0)
        self._database = database
        self._private_categories = {fold(name) for name in policy.private_categories}
        self._since = -1
        self._polled: int | None = None
        self._fetching = asyncio.Lock()
        self._scanning = asyncio.Lock()

    async def follow(self, catalogue_revision: int) -> None:
        if catalogue_revision > self.edition[0]:
            async with self._fetching:
                if catalogue_revision > self.edition[0]:
                    self.edition = (await self._fetch(), self.edition[1])

    async def poll(self) -> None:
        async with self._fetching:
            turn = int(time.time() / POLL_SECONDS)
            catalogue_revision = await self._fetch()
            # While nothing changes, the revision keeps answers alive. While much does, no two
            # replicas poll the same revision, but they do poll in the same turn.
            quiet = self._polled in (None, self._since)
            self.edition = (catalogue_revision, self._since if quiet else turn)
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
        cards, catalogue = self.cards, self.catalogue
        columns = {
            "poi_id": cards.poi_id[keys],
            "name": cards.name[keys],
            "category": cards.category[keys],
            "lat": _or_none(catalogue.lat[keys]),
            "lon": _or_none(catalogue.lon[keys]),
            "region": cards.region[keys],
            "hidden": cards.hidden[keys],
            "private": cards.private[keys],
            "visitors": catalogue.visitors[keys].astype(int),
        }
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [
            dict(zip(columns, row, strict=True), visibility=self._visibility(key))
            for key, row in zip(keys.tolist(), rows, strict=True)
        ]

    def is_private(self, category: str | None) -> bool:
        return fold(category or "") in self._private_categories

    def _visibility(self, key: int) -> Visibility:
        if self.catalogue.public[key]:
            return "public"
        if not self.catalogue.active[key]:
            return "hidden"
        private = self.cards.private[key] or self.is_private(self.cards.category[key])
        return "private" if private else "held_back"

    async def _fetch(self) -> int:
        revision, catalogue_revision, changes = await asyncio.to_thread(self._read_changes)
        for places, cards in changes:
            self.catalogue.update(places)
            self.cards.update(places.key, cards)
            self.keys.update(zip(cards["poi_id"], places.key.tolist(), strict=True))
        self._since = revision
        return catalogue_revision

    def _read_changes(self) -> tuple[int, int, list[tuple[Places, _Columns]]]:
        with self._database.read() as connection:
            # Read first: a change that commits in between is then fetched twice, not missed.
            revision, catalogue_revision = connection.execute(_REVISIONS).one()
            changed = connection.execute(_CHANGED, {"since": self._since})
            changes = [_split(rows) for rows in changed.partitions(_ROWS_AT_ONCE)]
        return revision, catalogue_revision, changes


def _split(rows: Iterable[Any]) -> tuple[Places, _Columns]:
    names = _CHANGED.selected_columns.keys()
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    for repeated in ("category", "region"):
        columns[repeated] = tuple([text and sys.intern(text) for text in columns[repeated]])
    places = Places.from_columns(*(columns[column.name] for column in PLACE))
    return places, {name: columns[name] for name in Cards.BLANKS}


def _or_none(degrees: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(degrees), np.array(None), degrees)
