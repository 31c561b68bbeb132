"""The first stage: a few hundred eligible places that are worth ranking."""

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.jit import kernel
from wherenext.recommender.model import Model
from wherenext.recommender.neighbours import expand
from wherenext.recommender.popularity import Anchor, popular_nearby
from wherenext.recommender.profile import UserProfile
from wherenext.recommender.topk import top_k_unsorted

FROM_EMBEDDING = 48
FROM_NEIGHBOURS = 256
FROM_NEARBY = 100
FROM_NEW_POIS = 8
# With fewer candidates than this, as under a narrow filter, popular nearby places are added.
ENOUGH = 100


def find_candidates(
    profile: UserProfile,
    eligible: np.ndarray,
    anchor: Anchor | None,
    catalogue: Catalogue,
    model: Model,
    scratch: np.ndarray,
    open_at: float | None,
) -> np.ndarray:
    """Never depends on how many places are asked for, so that pages continue one list."""
    reached, pull = expand(profile.pois, profile.weights, *model.neighbours, eligible, scratch)
    sources = [
        by_embedding(profile, model),
        reached[top_k_unsorted(pull, FROM_NEIGHBOURS)],
        model.trending,
        profile.pois,  # eligible only where revisits are
    ]
    if (trained := len(model.poi_vectors)) < len(catalogue):
        around = anchor or _last_poi(profile, catalogue)
        sources.append(
            popular_nearby(around, catalogue, eligible, FROM_NEW_POIS, open_at, trained)[0]
        )
    found = catalogue.open_only(_distinct(np.concatenate(sources), eligible, scratch), open_at)
    if anchor is None and len(found) >= ENOUGH:
        return found
    count = max(FROM_NEARBY, FROM_NEIGHBOURS - len(found))
    around = anchor or _last_poi(profile, catalogue)
    nearby, _ = popular_nearby(around, catalogue, eligible, count, open_at)
    return _distinct(np.concatenate([found, nearby]), eligible, scratch)


def by_embedding(profile: UserProfile, model: Model) -> np.ndarray:
    """Asks for more as the history grows, since the best tend to be the user's own places."""
    return model.index.search(profile.search_vector, FROM_EMBEDDING + len(profile.pois) // 2)


def _last_poi(profile: UserProfile, catalogue: Catalogue) -> Anchor:
    return Anchor(catalogue.points[profile.pois[0]])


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
