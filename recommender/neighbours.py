"""Follows the model's item-to-item links from a profile: to find candidates, then to score them."""

from typing import NamedTuple

import numpy as np

from wherenext.recommender.jit import kernel, prefetch
from wherenext.recommender.profile import ALL, RECENT

# The kinds of link, and how much each counts in the choice of candidates.
LINK_KINDS = {"covisit": 3, "transition": 0.5, "geo": 2.5}
KINDS = len(LINK_KINDS)
_MIX = np.array(list(LINK_KINDS.values()), np.float32)


class NeighbourMatrix(NamedTuple):
    """A sparse matrix, whose row `i * KINDS + kind` leads from a profile's i-th place."""

    starts: np.ndarray
    candidates: np.ndarray  # rows of the candidates
    strengths: np.ndarray


# These loops have no branch for each link, which would be mispredicted half of the time.


@kernel
def expand(
    pois: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    strengths: np.ndarray,
    eligible: np.ndarray,
    slot: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The neighbours of the profile's places, and the summed strength of the links to each."""
    known, room = (len(starts) - 1) // KINDS, _count(pois, starts) + 2
    for poi in pois:
        if poi < known:
            prefetch(neighbours, starts[poi * KINDS], starts[(poi + 1) * KINDS])
            prefetch(strengths, starts[poi * KINDS], starts[(poi + 1) * KINDS])
    reached, sums, size = np.empty(room, np.uint32), np.zeros(room, np.float32), np.uint32(0)
    for i in range(len(pois)):
        for kind in range(KINDS if pois[i] < known else 0):
            row = pois[i] * KINDS + kind
            weight = _MIX[kind] * (weights[i, ALL] + weights[i, RECENT])
            for link in range(starts[row], starts[row + 1]):
                poi, fresh = neighbours[link], np.uint32(size + 1)
                reached[fresh] = poi
                is_new = np.uint32(slot[poi] == 0)
                slot[poi] += is_new * fresh
                size = np.uint32(size + is_new)
                sums[slot[poi]] += weight * strengths[link]
    for at in range(1, size + 1):
        poi = reached[at]
        slot[poi] = 0
        sums[at] = sums[at] if poi < len(eligible) and eligible[poi] else -np.inf
    return reached[1 : size + 1], sums[1 : size + 1]


@kernel
def links_to(
    candidates: np.ndarray,
    pois: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    strengths: np.ndarray,
    slot: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `NeighbourMatrix`: the links from the profile's places to candidates."""
    known, room = (len(starts) - 1) // KINDS, _count(pois, starts) + 1
    kept_starts, size = np.zeros(len(pois) * KINDS + 1, np.uint32), np.uint32(0)
    rows, kept = np.empty(room, np.uint32), np.empty(room, np.float32)
    for c in range(len(candidates)):
        slot[candidates[c]] = c + 1
    for i in range(len(pois)):
        for kind in range(KINDS):
            if pois[i] < known:
                row = pois[i] * KINDS + kind
                for link in range(starts[row], starts[row + 1]):
                    found = slot[neighbours[link]]
                    rows[size], kept[size] = found - 1, strengths[link]
                    size = np.uint32(size + (found != 0))
            kept_starts[i * KINDS + kind + 1] = size
    for c in range(len(candidates)):
        slot[candidates[c]] = 0
    return kept_starts, rows[:size], kept[:size]


@kernel
def _count(pois: np.ndarray, starts: np.ndarray) -> int:
    count = 0
    for poi in pois:
        if (poi + 1) * KINDS < len(starts):
            count += starts[(poi + 1) * KINDS] - starts[poi * KINDS]
    return count
