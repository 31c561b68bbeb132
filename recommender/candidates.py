"""The first stage: a few hundred eligible places that are worth ranking."""

import numpy as np

from recommender.catalogue import Catalogue
from recommender.compiled import kernel
from recommender.gravity import Anchor, most_appealing
from recommender.model import NEIGHBOURS, Model
from recommender.person import ALL, RECENT, Person
from recommender.selection import leading

FROM_EMBEDDING = 48
FROM_NEIGHBOURS = 256
FROM_SURROUNDINGS = 100
FROM_NEW_PLACES = 8
# With fewer candidates than this, as under a narrow filter, the surroundings add theirs.
ENOUGH = 100
_KINDS = len(NEIGHBOURS)
# How much each kind of link counts in the choice.
_MIX = np.array(
    [{"together": 3, "transition": 0.5, "near": 2.5}[kind] for kind in NEIGHBOURS], "f4"
)


def find_candidates(
    person: Person,
    eligible: np.ndarray,
    anchor: Anchor | None,
    catalogue: Catalogue,
    model: Model,
    scratch: np.ndarray,
) -> np.ndarray:
    """Never depends on how many places are asked for, so that pages continue one list."""
    reached, links = _follow_links(
        person.pois, person.weights, *model.neighbours, eligible, scratch
    )
    taste = person.tastes[0] + person.tastes[1]
    sources = [
        model.index.search(taste, FROM_EMBEDDING + len(person.pois) // 2),
        reached[leading(links, FROM_NEIGHBOURS)],
        model.trending,
        person.pois,  # eligible only where revisits are
    ]
    around = anchor or Anchor(catalogue.points[person.pois[0]])
    if (trained := len(model.poi_vectors)) < len(catalogue):
        sources.append(most_appealing(around, catalogue, eligible, FROM_NEW_PLACES, trained)[0])
    found = _distinct(np.concatenate(sources), eligible, scratch)
    if anchor is None and len(found) >= ENOUGH:
        return found
    count = max(FROM_SURROUNDINGS, FROM_NEIGHBOURS - len(found))
    surroundings, _ = most_appealing(around, catalogue, eligible, count)
    return _distinct(np.concatenate([found, surroundings]), eligible, scratch)


@kernel
def _follow_links(
    pois: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    strengths: np.ndarray,
    eligible: np.ndarray,
    slot: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The neighbours of the person's places, and the summed strength of the links to each."""
    known, room = (len(starts) - 1) // _KINDS, 2
    for poi in pois:
        if poi < known:
            room += starts[(poi + 1) * _KINDS] - starts[poi * _KINDS]
    reached, sums, size = np.empty(room, np.uint32), np.zeros(room, np.float32), np.uint32(0)
    for i in range(len(pois)):
        for kind in range(_KINDS if pois[i] < known else 0):
            row = pois[i] * _KINDS + kind
            weight = _MIX[kind] * (weights[i, ALL] + weights[i, RECENT])
            for link in range(starts[row], starts[row + 1]):
                # Written without branches, which would be mispredicted half of the time.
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
def _distinct(pois: np.ndarray, eligible: np.ndarray, seen: np.ndarray) -> np.ndarray:
    kept, size = np.empty(len(pois), np.int64), 0
    for poi in pois:
        if 0 <= poi < len(eligible) and eligible[poi] and not seen[poi]:
            seen[poi], kept[size] = 1, poi
            size += 1
    for c in range(size):
        seen[kept[c]] = 0
    return kept[:size]
