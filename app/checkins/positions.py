"""The positions that check-ins gave to places, which are as personal as the check-ins."""

from collections.abc import Collection, Mapping

from sqlalchemy import select

from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.tables import pois
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.fields import Positioned
from wherenext.app.pois.store import update_pois
from wherenext.recommender.policy import Policy

_UNVISITED = select(*pois.c["key", "provisional", "private", "category", "categories"]).where(
    pois.c.key.in_(IN_VALUES), pois.c.visitors == 0, pois.c.name.is_(None), pois.c.lat.is_not(None)
)
_DUPLICATES = select(pois.c.key).where(
    pois.c.merged_into.in_(select(pois.c.poi_id).where(pois.c.key.in_(IN_VALUES)).correlate(None))
)
_DEFAULT_POLICY = Policy()


def forget_positions(change: WriteTransaction, poi_keys: Collection[int]) -> None:
    """Of those places that have no visitor left and no name, and are or could be homes."""
    keys = [
        poi.key
        for poi in execute_in_chunks(change.connection, _UNVISITED, poi_keys)
        if (poi.provisional and poi.private is not False)
        or _DEFAULT_POLICY.kind_of(poi.category, poi.categories).group == "home"
    ]
    keys += [key for (key,) in execute_in_chunks(change.connection, _DUPLICATES, keys)]
    update_pois(change, [{"poi_key": key, "lat": None, "lon": None} for key in keys])


def fill_positions(change: WriteTransaction, positions: Mapping[int, Positioned]) -> None:
    rows = [{"poi_key": key, "lat": at.lat, "lon": at.lon} for key, at in positions.items()]
    update_pois(change, rows)
