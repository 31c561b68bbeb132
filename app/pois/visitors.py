"""Keeps each place's count of distinct visitors exact."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import bindparam, update

from app.database.change import Change
from app.database.tables import pois
from app.lookup import WANTED, look_up
from recommender.policy import VISITORS_TO_GO_PUBLIC

# Plain columns come back, since SQLite 3.40 gets IS NULL wrong in a RETURNING clause.
_ADD = (
    update(pois)
    .where(pois.c.key.in_(WANTED))
    .values(visitors=pois.c.visitors + bindparam("gain"))
    .returning(pois.c.visitors, pois.c.provisional, pois.c.private)
)


def add_visitors(change: Change, gains: Mapping[int, int]) -> None:
    """Takes the gain, or the loss, of each place by its key."""
    keys_by_gain = defaultdict(list)
    for key, gain in gains.items():
        keys_by_gain[gain].append(key)
    crossed = False
    for gain, keys in keys_by_gain.items():
        added = look_up(change.connection, _ADD, keys, gain=gain, revision=change.revision)
        for now, provisional, private in added:
            if provisional and private is None:
                crossed |= (now < VISITORS_TO_GO_PUBLIC) != (now - gain < VISITORS_TO_GO_PUBLIC)
    if crossed:
        change.announce_catalogue()
