"""A ranker's training examples: the candidates that serving would find, and where people went."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wherenext.recommender.features.registry import FEATURES, NEXT_FEATURES
from wherenext.recommender.retriever import Retriever
from wherenext.recommender.types import History, Query
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.batch import Examples

# A list keeps its hits and a sample of the rest, up to this many.
WIDTH = 128
# The share of users who also stand in for a newcomer, with only their last few check-ins.
NEWCOMER_SHARE = 0.25


class Case(NamedTuple):
    history: History
    eligible: np.ndarray
    positives: np.ndarray
    at: float | None = None


def discovery_cases(
    retriever: Retriever, past: Dataset, future: Dataset, users: np.ndarray, seed: int
) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for user in users:
        history, positives = past.history(user), future.history(user).visited
        eligible = retriever.catalogue.eligible(history, Query(include_unlisted=True))
        yield Case(history, eligible, positives)
        if rng.random() < NEWCOMER_SHARE:
            last = slice(-rng.integers(1, 5), None)
            newcomer = History.of(history.pois[last], history.times[last], history.counts[last])
            yield Case(newcomer, eligible, positives)


def next_cases(retriever: Retriever, data: Dataset, rows: np.ndarray) -> Iterator[Case]:
    """Each of these check-ins, predicted from all that the user did before it."""
    for row in rows:
        history = data.history(data.user[row], stop=row)
        eligible = retriever.catalogue.eligible(
            history, Query(include_visited=True, include_unlisted=True)
        )
        yield Case(history, eligible, data.poi[row : row + 1], float(data.time[row]))


def collect(retriever: Retriever, cases: Iterable[Case], seed: int) -> Examples | None:
    """A list in which no candidate was visited teaches nothing, and is dropped."""
    rng = np.random.default_rng(seed)
    features, targets, offsets = [], [], []
    for case in cases:
        candidates = retriever.retrieve(case.history, case.eligible, at=case.at)
        hit = (candidates.pois[:, None] == case.positives).any(axis=1)
        hits = int(hit.sum())
        if not 0 < hits < min(len(hit), WIDTH):
            continue
        # The user's own places are the rivals that matter most, so they are kept too.
        sure = hit | (candidates.pois[:, None] == candidates.profile.pois[: WIDTH // 2]).any(axis=1)
        kept = np.argsort(rng.random(len(hit)) - sure - hit)[:WIDTH]
        padding = WIDTH - len(kept)
        # A sampled place stands for the ones left out.
        log_q_correction = np.log(max((~sure).sum(), 1) / max((~sure[kept]).sum(), 1))
        offsets.append(np.r_[np.where(sure[kept], 0, log_q_correction), np.full(padding, -1e4)])
        kept = np.r_[kept, np.full(padding, kept[-1])]
        features.append(candidates.features.T[kept].astype(np.float16))
        targets.append(hit[kept] / len(case.positives) ** 0.5)
    if not features:
        return None
    return Examples(
        FEATURES if case.at is None else NEXT_FEATURES,
        np.array(features),
        np.array(targets, np.float32),
        np.array(offsets, np.float32),
    )
