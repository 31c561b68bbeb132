"""Keeps each place's count of distinct visitors exact."""

from collections.abc import Mapping

from sqlalchemy import bindparam, select, update

from app.database.change import Change
from app.database.tables import pois
from app.lookup import WANTED, look_up
from recommender.policy import VISITORS_TO_GO_PUBLIC

_ADD = (
    update(pois)
    .where(pois.c.key == bindparam("poi_key"))
    .values(visitors=pois.c.visitors + bindparam("gain"))
)
_PROVISIONAL = select(pois.c.key, pois.c.visitors).where(
    pois.c.key.in_(WANTED), pois.c.provisional, pois.c.private.is_(None)
)


def add_visitors(change: Change, gains: Mapping[int, int]) -> None:
    """Takes the gain, or the loss, of each place by its key."""
    if not gains:
        return
    rows = [{"poi_key": key, "gain": n, "revision": change.revision} for key, n in gains.items()]
    change.connection.execute(_ADD, rows)
    if any(
        (now < VISITORS_TO_GO_PUBLIC) != (now - gains[key] < VISITORS_TO_GO_PUBLIC)
        for key, now in look_up(change.connection, _PROVISIONAL, gains)
    ):
        change.announce_catalogue()
