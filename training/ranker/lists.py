"""What a ranker learns from: the lists that serving would have made, and where people then went."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from recommender.history import History
from recommender.query import Query
from recommender.shortlist import Shortlister
from training.dataset import Dataset
from training.ranker.examples import Examples

# A list keeps its hits and a sample of the rest, up to this many.
WIDTH = 128
# The share of users who also stand in for a newcomer, with only their last few check-ins.
NEWCOMER_SHARE = 0.25


class Case(NamedTuple):
    history: History
    eligible: np.ndarray
    went: np.ndarray
    at: float | None = None


def discovery_cases(
    shortlister: Shortlister, past: Dataset, future: Dataset, users: np.ndarray, seed: int
) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for user in users:
        history, went = past.history(user), future.history(user).visited
        eligible = shortlister.catalogue.eligible(history, Query())
        yield Case(history, eligible, went)
        if rng.random() < NEWCOMER_SHARE:
            last = slice(-rng.integers(1, 5), None)
            newcomer = History.of(history.pois[last], history.times[last], history.counts[last])
            yield Case(newcomer, eligible, went)


def next_cases(shortlister: Shortlister, data: Dataset, rows: np.ndarray) -> Iterator[Case]:
    """Each of these check-ins, predicted from all that the user did before it."""
    for row in rows:
        history = data.history(data.user[row], stop=row)
        eligible = shortlister.catalogue.eligible(history, Query(include_visited=True))
        yield Case(history, eligible, data.poi[row : row + 1], float(data.time[row]))


def collect(shortlister: Shortlister, cases: Iterable[Case], seed: int) -> Examples | None:
    """A list in which no candidate was visited teaches nothing, and is dropped."""
    rng = np.random.default_rng(seed)
    features, targets, offsets = [], [], []
    for case in cases:
        shortlist = shortlister.shortlist(case.history, case.eligible, at=case.at)
        hit = (shortlist.pois[:, None] == case.went).any(axis=1)
        hits = int(hit.sum())
        if not 0 < hits < min(len(hit), WIDTH):
            continue
        # The person's own places are the rivals that matter most, so they are kept too.
        sure = hit | (shortlist.pois[:, None] == shortlist.person.pois[: WIDTH // 2]).any(axis=1)
        kept = np.argsort(rng.random(len(hit)) - sure - hit)[:WIDTH]
        padding = WIDTH - len(kept)
        # A sampled place stands for the ones left out.
        stands_for = np.log(max((~sure).sum(), 1) / max((~sure[kept]).sum(), 1))
        offsets.append(np.r_[np.where(sure[kept], 0, stands_for), np.full(padding, -1e4)])
        kept = np.r_[kept, np.full(padding, kept[-1])]
        features.append(shortlist.features.T[kept].astype(np.float16))
        targets.append(hit[kept] / len(case.went) ** 0.5)
    if not features:
        return None
    return Examples(
        np.array(features), np.array(targets, np.float32), np.array(offsets, np.float32)
    )
