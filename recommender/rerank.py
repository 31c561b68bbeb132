"""What makes a good list, beyond the odds of a visit: opinions, variety and new places."""

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.geo import FAR, squared_chords
from wherenext.recommender.jit import kernel
from wherenext.recommender.likeness import likeness
from wherenext.recommender.profile import UserProfile
from wherenext.recommender.types import CHAIN_WINDOW

_OPINION_WEIGHT, _OPINION_LIMIT = 1.5, 3.0
# Of each ten results, the eighth goes to a place that few have tried, this often.
_SLOT, _SLOT_CHANCE = 7, 0.3
# Unless its log-odds are this far below those of the place that it would displace.
_SLOT_REACH = 5.0


def opinion_bonus(pois: np.ndarray, profile: UserProfile, catalogue: Catalogue) -> np.ndarray:
    """Logits for being like what the user rated or gave feedback on.

    An opinion counts for less, the more such places the user has visited.
    """
    history = profile.history
    felt = likeness(pois, history.judged, history.opinions, catalogue)
    visited = likeness(pois, profile.pois, profile.visits > 0, catalogue)
    return _OPINION_WEIGHT * np.clip(felt / np.sqrt(visited + 2.5), -_OPINION_LIMIT, _OPINION_LIMIT)


def revisit_bonus(pois: np.ndarray, profile: UserProfile) -> np.ndarray:
    """log(1 + visits). The discovery ranker is trained on unvisited places only."""
    return np.log1p((pois[:, None] == profile.pois) @ profile.visits)


def out_of_town_penalty(points: np.ndarray, centre: np.ndarray, town_km: float) -> np.ndarray:
    """Logits lost by places in other towns, of which one city's check-ins teach nothing."""
    return 2 * np.log1p(np.fmin(squared_chords(points, centre), FAR) / town_km**2)


@kernel
def give_cold_pois_slots(logits: np.ndarray, pois: np.ndarray, cold: np.ndarray, seed: int) -> None:
    """Lifts a few of the places marked `cold`. The seed spreads the slots over users and places."""
    if not cold.any():
        return
    ranked, appeal = np.sort(logits)[::-1], np.full(len(pois), -np.inf)
    for c in range(len(pois)):
        if cold[c]:
            appeal[c] = logits[c] - np.log(-np.log(_uniform(seed, pois[c])))
    for slot in range(_SLOT, len(pois), 10):
        best = appeal.argmax()
        if appeal[best] > -np.inf and _uniform(seed, -slot) < _SLOT_CHANCE:
            if ranked[slot] - _SLOT_REACH < logits[best] < ranked[slot]:
                logits[best] = (ranked[slot - 1] + ranked[slot]) / 2
            appeal[best] = -np.inf


@kernel
def _uniform(first: int, second: int) -> float:
    """A hash of two integers, between 0 and 1."""
    mixed = (first * 2654435761 + second * 40503 + 12345) % 2147483647
    for _ in range(2):
        mixed = (mixed * mixed + mixed + 1) % 2147483647
    return (mixed + 0.5) / 2147483647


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
