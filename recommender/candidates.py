"""The first stage: a couple of hundred eligible places that are worth ranking."""

import numpy as np

from recommender.catalogue import Catalogue
from recommender.compiled import kernel
from recommender.model import NEIGHBOURS, Model
from recommender.person import TASTES, Person
from recommender.profile import ALL, RECENT
from recommender.selection import best

FROM_EMBEDDING = 64
FROM_NEIGHBOURS = 160
FROM_SURROUNDINGS = 64
FROM_NEW_PLACES = 8
# With fewer candidates than this, the surroundings add theirs.
ENOUGH = 100
# How much each kind of neighbour counts in the choice.
MIX = np.array([1, 1, 1, 1, 1], np.float32)
_KINDS = len(NEIGHBOURS)


def find_candidates(
    person: Person,
    eligible: np.ndarray,
    position: np.ndarray | None,
    catalogue: Catalogue,
    model: Model,
    scratch: np.ndarray,
) -> np.ndarray:
    """Never depends on how many places are asked for, so that pages continue one list."""
    pois, _, weights = person.profile
    taste = person.tastes[0] + person.tastes[TASTES.index("recent")]
    anchor = catalogue.points[pois[0]] if position is None else position
    sources = [
        model.index.search(taste, FROM_EMBEDDING + len(pois) // 2),
        _linked(pois, weights, *model.neighbours, eligible, scratch, MIX, FROM_NEIGHBOURS),
        model.trending[person.moment],
        pois,  # eligible only where revisits are
    ]
    if (trained := len(model.poi_vectors)) < len(catalogue):
        appeal = appeal_from(
            anchor, catalogue.points[trained:], catalogue.visitors[trained:], eligible[trained:]
        )
        sources.append(trained + best(appeal, FROM_NEW_PLACES))
    found = _distinct(np.concatenate(sources), eligible, scratch)
    if position is None and len(found) >= ENOUGH:
        return found
    appeal = appeal_from(anchor, catalogue.points, catalogue.visitors, eligible)
    surroundings = best(appeal, max(FROM_SURROUNDINGS, 2 * ENOUGH - len(found)))
    return _distinct(np.concatenate([found, surroundings]), eligible, scratch)


@kernel
def appeal_from(
    anchor: np.ndarray, points: np.ndarray, visitors: np.ndarray, eligible: np.ndarray
) -> np.ndarray:
    """A gravity model: visitors over squared distance. From an unknown anchor, just visitors."""
    appeal = np.empty(len(eligible), np.float32)
    x, y, z = anchor[0], anchor[1], anchor[2]
    for i in range(len(eligible)):
        squared = (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2
        pull = (visitors[i] + 1) / (0.05 + (squared if squared < 2e8 else 2e8))
        appeal[i] = pull if eligible[i] else -np.inf
    return appeal


@kernel
def _linked(
    pois: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    strengths: np.ndarray,
    eligible: np.ndarray,
    slot: np.ndarray,
    mix: np.ndarray,
    count: int,
) -> np.ndarray:
    """The places with the strongest links from the profile."""
    known = (len(starts) - 1) // _KINDS
    links = 0
    for poi in pois:
        if poi < known:
            links += starts[(poi + 1) * _KINDS] - starts[poi * _KINDS]
    reached, sums, size = np.empty(links + 2, np.int64), np.zeros(links + 2, np.float32), 0
    for i in range(len(pois)):
        if pois[i] >= known:
            continue
        for kind in range(_KINDS):
            row = pois[i] * _KINDS + kind
            weight = mix[kind] * (weights[i, ALL] + 2 * weights[i, RECENT])
            for link in range(starts[row], starts[row + 1]):
                poi = neighbours[link]
                # Written without branches, which would be mispredicted half of the time.
                reached[size + 1] = poi
                at = slot[poi]
                size += at == 0
                slot[poi] = at = at if at else size
                sums[at] += weight * strengths[link]
    sums[0] = -np.inf
    for at in range(1, size + 1):
        slot[reached[at]] = 0
        sums[at] = sums[at] if eligible[reached[at]] else -np.inf
    chosen = best(sums[: size + 1], count)
    for c in range(len(chosen)):
        chosen[c] = reached[chosen[c]]
    return chosen


@kernel
def _distinct(pois: np.ndarray, eligible: np.ndarray, seen: np.ndarray) -> np.ndarray:
    kept, size = np.empty(len(pois), np.int64), 0
    for poi in pois:
        if 0 <= poi < len(eligible) and eligible[poi] and not seen[poi]:
            seen[poi], kept[size] = 1, poi
            size += 1
    for c in range(size):
        seen[kept[c]] = 0
    return kept[:size]
