"""This process's copy of the catalogue, which follows SQL by its changes."""

import asyncio
import sys
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from app.database.database import Database
from app.database.tables import pois, state
from app.pois.schemas import Visibility
from recommender.catalogue import Catalogue
from recommender.places import Places
from recommender.policy import Policy

# Visitor counts are not announced. They arrive by a poll this often.
POLL_SECONDS = 30.0
_ROWS_AT_ONCE = 10_000


class Card(NamedTuple):
    """What callers are told about a place."""

    poi_id: str
    name: str | None
    category: str | None
    lat: float | None
    lon: float | None
    region: str | None
    hidden: bool
    private: bool | None
    deleted: bool
    provisional: bool


_REVISIONS = select(state.c.revision, state.c.catalogue_revision)
_CHANGED = select(pois.c.key, pois.c.visitors, *pois.c[Card._fields]).where(
    pois.c.revision > bindparam("since")
)
_NO_CARD = Card("", None, None, None, None, None, True, None, True, False)


class Directory:
    """The recommender's `catalogue` knows places by key. This adds their ids and names."""

    def __init__(self, database: Database, policy: Policy) -> None:
        self.catalogue = Catalogue(policy)
        self.cards: list[Card] = []
        self.keys: dict[str, int] = {}
        # The last announcement and the last poll. Replicas that agree on it may share answers.
        self.edition = (-1, 0)
        self._database = database
        self._private_categories = {name.casefold() for name in policy.private_categories}
        self._since = -1
        self._polled: int | None = None
        self._fetching = asyncio.Lock()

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

    def keys_of(self, poi_ids: Iterable[str]) -> tuple[int, ...]:
        """Leaves out the ids that name no place."""
        return tuple([self.keys[poi_id] for poi_id in poi_ids if poi_id in self.keys])

    def describe(self, key: int) -> dict[str, Any]:
        """The fields of `Poi`."""
        described = self.cards[key]._asdict()
        del described["deleted"], described["provisional"]
        visitors = int(self.catalogue.visitors[key])
        return described | {"visitors": visitors, "visibility": self.visibility(key)}

    def visibility(self, key: int) -> Visibility:
        if self.catalogue.public[key]:
            return "public"
        if not self.catalogue.active[key]:
            return "hidden"
        card = self.cards[key]
        return "private" if card.private or self.is_private(card.category) else "held_back"

    def is_private(self, category: str | None) -> bool:
        return (category or "").casefold() in self._private_categories

    async def _fetch(self) -> int:
        revision, catalogue_revision, changes = await asyncio.to_thread(self._read_changes)
        for places, cards in changes:
            self.catalogue.update(places)
            self.cards += [_NO_CARD] * (len(self.catalogue) - len(self.cards))
            for key, card in zip(places.key.tolist(), cards, strict=True):
                self.cards[key] = card
                self.keys[card.poi_id] = key
        self._since = revision
        return catalogue_revision

    def _read_changes(self) -> tuple[int, int, list[tuple[Places, list[Card]]]]:
        with self._database.read() as connection:
            # Read first: a change that commits in between is then fetched twice, not missed.
            revision, catalogue_revision = connection.execute(_REVISIONS).one()
            changed = connection.execute(_CHANGED, {"since": self._since})
            changes = [_split(rows) for rows in changed.partitions(_ROWS_AT_ONCE)]
        return revision, catalogue_revision, changes


def _split(rows: Iterable[Any]) -> tuple[Places, list[Card]]:
    places, cards = [], []
    for key, visitors, poi_id, name, category, *rest in rows:
        card = Card(poi_id, name, category and sys.intern(category), *rest)
        lat, lon, region, hidden, private, deleted, provisional = rest
        cards.append(card)
        places.append(
            (key, lat, lon, category, region, hidden or deleted, private, provisional, visitors)
        )
    return Places.from_rows(places), cards
