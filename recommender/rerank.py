"""Heuristic rankers and score adjustments, for what no ranker is fitted to."""

from dataclasses import replace

import numpy as np

from wherenext.recommender.features.registry import FEATURES, NEXT_FEATURES
from wherenext.recommender.jit import kernel
from wherenext.recommender.ranker import Ranker
from wherenext.recommender.types import CHAIN_WINDOW

_DISCOVERY = {
    "embedding.user": 1.0,
    "embedding.recent": 1.0,
    "neighbours.covisit_all": 0.2,
    "neighbours.transition_recent": 0.1,
    "distance.recent_700m": 0.3,
    "category.all": 0.3,
    "region.all": 0.3,
    "poi.visitors": 0.5,
}
_ROUTINE = {"habits.visits": 0.6, "habits.at_this_hour": 0.4, "habits.after_last_place": 0.4}
_LIKENESS = {
    "embedding.recent": 3.0,
    "neighbours.covisit_all": 0.15,
    "distance.frequent_5000m": 0.4,
    "category.all": 1.5,
    "region.all": 0.3,
    "poi.visitors": 0.15,
}

# These two serve until there is enough data to fit their like.
DISCOVERY = Ranker.weighted_sum(_DISCOVERY).aligned(FEATURES)
NEXT = Ranker.weighted_sum(_DISCOVERY | _ROUTINE).aligned(NEXT_FEATURES)
# Check-ins do not say which places are alike, so nothing can be fitted for this.
SIMILAR = Ranker.weighted_sum(_LIKENESS).aligned(FEATURES)
_COLD_START_POIS = 8
_COLD_START_WEIGHT = 0.6


def cold_start_adjust(ranker: Ranker, visited: int) -> Ranker:
    """Leans a short history's list towards places like its own.

    A ranker rightly bets on landmarks for someone it hardly knows, but people expect their first
    few picks to show.
    """
    if visited >= _COLD_START_POIS or ranker is SIMILAR:
        return ranker
    lean = _COLD_START_WEIGHT * (1 - visited / _COLD_START_POIS)
    return replace(ranker, linear=ranker.linear + lean * SIMILAR.linear)


# At diversity 1, what a place's log-odds lose for each better place of its category.
_PENALTY = 1.5


def diversify(logits: np.ndarray, categories: np.ndarray, diversity: float) -> np.ndarray:
    order = np.lexsort((-logits, categories))
    grouped = categories[order]
    better = np.empty(len(order), np.float32)
    better[order] = np.where(grouped < 0, 0, np.arange(len(order)) - grouped.searchsorted(grouped))
    return logits - np.float32(_PENALTY * diversity) * better


@kernel
def spread_chains(
    chains: np.ndarray, before: np.ndarray, most: int, count: int
) -> tuple[np.ndarray, bool]:
    """The first `count` rows of an order with at most `most` of a chain in any ten in a row.

    `before` has the chains of the earlier pages. Also says whether the limit had to be broken.
    """
    placed = np.zeros(len(before) + count, np.int64)
    placed[: len(before)] = before
    rows, taken = np.empty(min(count, len(chains)), np.int64), np.zeros(len(chains), np.bool_)
    first, broken = 0, False
    for slot in range(len(rows)):
        while taken[first]:
            first += 1
        end, choice = len(before) + slot, -1
        for row in range(first, len(chains)):
            recent = 0
            for earlier in range(max(0, end - CHAIN_WINDOW + 1), end):
                recent += placed[earlier] == chains[row]
            if not taken[row] and (recent < most or not chains[row]):
                choice = row
                break
        if choice < 0:
            choice, broken = first, True
        rows[slot], placed[end], taken[choice] = choice, chains[choice], True
    return rows, broken
