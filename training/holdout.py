"""Visits that a published model never sees, to compare it with the one that serves."""

from typing import Any

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.model import Model
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import Query
from wherenext.training.dataset import Dataset

MAX_USERS = 2000
# Of all first visits, since the model goes without them until the next training.
MAX_SHARE = 0.02
_QUERY = Query(k=20, include_unlisted=True, max_per_chain=0, now=0)


def choose_cases(data: Dataset, catalogue: Catalogue) -> np.ndarray:
    """The row of one first visit each, to a public place, for some users with three or more.

    Hashes choose both. So the active model has not seen these visits either: each is new since it
    was trained, or was held out then too.
    """
    rows = np.flatnonzero(data.first_visit & catalogue.public[data.poi])
    users = data.user_keys[data.user[rows]]
    rows = rows[np.lexsort((_hash(_hash(users) + data.poi[rows]), users))]
    _, firsts, places = np.unique(data.user[rows], return_index=True, return_counts=True)
    rows = rows[firsts[places >= 3]]
    count = min(MAX_USERS, int(MAX_SHARE * np.count_nonzero(data.first_visit)))
    return np.sort(rows[np.argsort(_hash(data.user_keys[data.user[rows]]))[:count]])


def _hash(keys: np.ndarray) -> np.ndarray:
    mixed = (keys + 1) * 1_103_515_245 % 2**31
    return (mixed ^ mixed >> 15) * 1_664_525 % 2**31


def without_cases(data: Dataset, cases: np.ndarray) -> Dataset:
    """Nor any later visit by the same user to the same place."""
    held = np.full(data.n_users, -1)
    held[data.user[cases]] = data.poi[cases]
    return data.select(data.poi != held[data.user])


def measure(
    data: Dataset, cases: np.ndarray, catalogue: Catalogue, model: Model, active: Model | None
) -> dict[str, Any]:
    """Recall@20 beside popularity's and the active model's, each figure with a 95% interval."""

    def hits(method: Model | None, rows: np.ndarray) -> np.ndarray:
        recommender = Recommender(catalogue, method)
        lists = (recommender.recommend(known.history(data.user[row]), _QUERY) for row in rows)
        return np.array(
            [poi in one.pois for poi, one in zip(data.poi[rows], lists, strict=True)], bool
        )

    known = without_cases(data, cases)
    ours, popular = hits(model, cases), hits(None, cases)
    unseen = _unseen_by(active, data, cases)
    theirs = hits(active, cases[unseen])
    return {
        "held_out_users": len(cases),
        **_ratio("recall_at_20", ours, np.ones(len(cases))),
        **_ratio("popularity_recall_at_20", popular, np.ones(len(cases))),
        **_ratio("ratio_to_popularity", ours, popular),
        "compared_users": len(theirs),
        **_ratio("ratio_to_active", ours[unseen], theirs),
    }


def _unseen_by(active: Model | None, data: Dataset, cases: np.ndarray) -> np.ndarray:
    if active is None:
        return np.zeros(len(cases), bool)
    until = active.clock[0] or np.inf  # format 1 does not say
    users = data.user_keys[data.user[cases]]
    return np.isin(users, active.held_out_users) | (data.time[cases] > until)


def _ratio(name: str, above: np.ndarray, below: np.ndarray) -> dict[str, Any]:
    """Of two sums over the same cases, with an interval from resampling the cases."""
    if not below.any():
        return {name: None, f"{name}_interval": None}
    samples = np.random.default_rng(0).integers(len(below), size=(1000, len(below)))
    ratios = above[samples].sum(axis=1) / np.maximum(below[samples].sum(axis=1), 1)
    interval = np.quantile(ratios, [0.025, 0.975]).tolist()
    return {name: float(above.sum() / below.sum()), f"{name}_interval": interval}
