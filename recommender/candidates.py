"""The first stage: a few hundred eligible places that are worth ranking."""

import numpy as np

from recommender.catalogue import Catalogue
from recommender.compiled import kernel
from recommender.gravity import Anchor, most_appealing
from recommender.links import reach
from recommender.model import Model
from recommender.person import Person
from recommender.selection import leading

FROM_EMBEDDING = 48
FROM_NEIGHBOURS = 256
FROM_SURROUNDINGS = 100
FROM_NEW_PLACES = 8
# With fewer candidates than this, as under a narrow filter, the surroundings add theirs.
ENOUGH = 100


def find_candidates(
    person: Person,
    eligible: np.ndarray,
    anchor: Anchor | None,
    catalogue: Catalogue,
    model: Model,
    scratch: np.ndarray,
) -> np.ndarray:
    """Never depends on how many places are asked for, so that pages continue one list."""
    reached, pull = reach(person.pois, person.weights, *model.neighbours, eligible, scratch)
    sources = [
        by_taste(person, model),
        reached[leading(pull, FROM_NEIGHBOURS)],
        model.trending,
        person.pois,  # eligible only where revisits are
    ]
    if (trained := len(model.poi_vectors)) < len(catalogue):
        around = anchor or _last_place(person, catalogue)
        sources.append(most_appealing(around, catalogue, eligible, FROM_NEW_PLACES, trained)[0])
    found = _distinct(np.concatenate(sources), eligible, scratch)
    if anchor is None and len(found) >= ENOUGH:
        return found
    count = max(FROM_SURROUNDINGS, FROM_NEIGHBOURS - len(found))
    around = anchor or _last_place(person, catalogue)
    surroundings, _ = most_appealing(around, catalogue, eligible, count)
    return _distinct(np.concatenate([found, surroundings]), eligible, scratch)


def by_taste(person: Person, model: Model) -> np.ndarray:
    """Asks for more as the history grows, since the best tend to be the person's own places."""
    return model.index.search(person.taste, FROM_EMBEDDING + len(person.pois) // 2)


def _last_place(person: Person, catalogue: Catalogue) -> Anchor:
    return Anchor(catalogue.points[person.pois[0]])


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
