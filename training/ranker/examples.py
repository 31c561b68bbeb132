"""A ranker's training examples: the candidates that serving would find, and where people went."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wherenext.recommender.features.registry import FEATURES, NEXT_FEATURES
from wherenext.recommender.retriever import Retriever
from wherenext.recommender.topk import top_k
from wherenext.recommender.types import History, Query
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.batch import Examples

# A list keeps its hits and a sample of the rest, up to this many.
WIDTH = 128
# The share of users who also stand in for a newcomer, with only their last few check-ins.
NEWCOMER_SHARE = 0.25
_CLOSENESS = FEATURES.index("position.within_400m")
ANY_PLACE = Query(include_unlisted=True, include_closed=True, now=0)


class Case(NamedTuple):
    history: History
    query: Query
    positives: np.ndarray


def discovery_cases(
    past: Dataset, future: Dataset, users: np.ndarray, rng: np.random.Generator
) -> Iterator[Case]:
    """Each user's held-out places at once, with no time or position."""
    for user in users:
        history, positives = past.history(user), future.history(user).visited
        yield Case(history, ANY_PLACE, positives)
        if rng.random() < NEWCOMER_SHARE:
            last = slice(max(len(history) - rng.integers(0, 5), 0), None)
            newcomer = History.of(history.pois[last], history.times[last], history.counts[last])
            yield Case(newcomer, replace(ANY_PLACE, exclude=tuple(history.visited)), positives)


def case_of(data: Dataset, row: int, query: Query) -> Case:
    """One check-in, predicted from all that its user did before it."""
    return Case(data.history(data.user[row], stop=row), query, data.poi[row : row + 1])


def collect(
    retriever: Retriever, cases: Iterable[Case], rng: np.random.Generator, habits: bool = False
) -> Examples | None:
    """A list in which no candidate was visited teaches nothing, and is dropped."""
    features, targets, offsets = [], [], []
    for case in cases:
        eligible = retriever.catalogue.eligible(case.history, case.query)
        candidates = retriever.retrieve(case.history, eligible, case.query, habits)
        hit = (candidates.pois[:, None] == case.positives).any(axis=1)
        hits = int(hit.sum())
        if not 0 < hits < min(len(hit), WIDTH):
            continue
        # The user's own places and the nearest are the rivals that matter most, so they stay.
        sure = hit | (candidates.pois[:, None] == candidates.profile.pois[: WIDTH // 2]).any(axis=1)
        if case.query.position and not habits:
            sure[top_k(candidates.features[_CLOSENESS], WIDTH // 3)] = True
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
        NEXT_FEATURES if habits else FEATURES,
        np.array(features),
        np.array(targets, np.float32),
        np.array(offsets, np.float32),
    )
