"""The user profile, computed for each request from the live history."""

from typing import NamedTuple

import numpy as np

from wherenext.recommender.jit import inverse_length, kernel, prefetch
from wherenext.recommender.types import DISLIKED, History

# Bounds the cost of a request. Older places are still left out of lists, but steer nothing.
MAX_POIS = 128
MAX_LIKED = 32
WEIGHTINGS = ("all", "frequent", "recent", "latest")
ALL, FREQUENT, RECENT, LATEST = range(len(WEIGHTINGS))
# The user's SSTGL vector, then the means of their places' vectors under two weightings.
USER_EMBEDDINGS = ("user", "recent", "latest")


class UserProfile(NamedTuple):
    history: History
    pois: np.ndarray  # the latest distinct places, newest first
    visits: np.ndarray  # to each of them: none to a place that is only liked
    weights: np.ndarray  # [pois, WEIGHTINGS]: how much each one counts
    strengths: np.ndarray  # the first of those columns
    embeddings: np.ndarray  # [USER_EMBEDDINGS, dimensions], of length 1 or 0

    @property
    def search_vector(self) -> np.ndarray:
        """What the index is searched with: the trained vector, moved towards recent places."""
        return self.embeddings[0] + self.embeddings[1]


def profile_of(
    history: History,
    public: np.ndarray,
    user_keys: np.ndarray,
    user_vectors: np.ndarray,
    poi_vectors: np.ndarray,
    scratch: np.ndarray,
) -> UserProfile:
    """`scratch` holds a zero for each place, before and after: here, and wherever it is passed."""
    if len(history.judged):
        pois, visits, weights = _with_opinions(history, public, scratch)
    else:
        pois, visits, weights = _latest_pois(history.pois, history.counts, scratch)
    row = user_keys.searchsorted(history.user)
    trained = row < len(user_keys) and user_keys[row] == history.user
    embeddings = _user_embeddings(pois, weights, poi_vectors, user_vectors[row : row + trained])
    return UserProfile(history, pois, visits, weights, weights[:, ALL].copy(), embeddings)


def _with_opinions(
    history: History, public: np.ndarray, scratch: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Liked places join the profile, just before its last visit, and disliked ones fade."""
    # Feedback is no proof of a visit, so it must not give a private place's position away.
    is_liked = (history.opinions > 0) & public[history.judged]
    liked = history.judged[is_liked][-MAX_LIKED:]
    last = max(len(history) - 1, 0)
    pois, visits, weights = _latest_pois(
        np.insert(history.pois, last, liked), np.insert(history.counts, last, 0 * liked), scratch
    )
    of = dict(zip(history.judged.tolist(), history.opinions.tolist(), strict=True))
    opinions = np.array([of.get(poi, 0) for poi in pois.tolist()], np.float32)
    strengths = np.where(
        visits > 0, np.where(opinions <= DISLIKED, 0.1, 1), np.minimum(opinions, 1)
    )
    weights *= strengths[:, None]
    return pois, visits, weights


@kernel
def _latest_pois(
    pois: np.ndarray, counts: np.ndarray, slot: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    latest, visits = np.empty(MAX_POIS, np.int64), np.zeros(MAX_POIS, np.float32)
    size = 0
    for row in range(len(pois) - 1, -1, -1):
        poi = pois[row]
        if not slot[poi] and size < MAX_POIS:
            latest[size] = poi
            size += 1
            slot[poi] = size
        if slot[poi]:
            visits[slot[poi] - 1] += counts[row]
    weights = np.empty((size, len(WEIGHTINGS)), np.float32)
    for age in range(size):
        slot[latest[age]] = 0
        weights[age, ALL] = 1
        weights[age, FREQUENT] = np.log2(1 + max(visits[age], 1))
        weights[age, RECENT] = 1 / (1 + (age / 8) ** 2)
        weights[age, LATEST] = 1 / (1 + age) ** 2
    return latest[:size], visits[:size], weights


@kernel
def _user_embeddings(
    pois: np.ndarray, weights: np.ndarray, vectors: np.ndarray, trained: np.ndarray
) -> np.ndarray:
    """`trained` has the user's vector, or no row: then the mean of all their places stands in."""
    dimensions = vectors.shape[1]
    embeddings = np.zeros((len(USER_EMBEDDINGS), dimensions), np.float32)
    for poi in pois:
        prefetch(vectors, poi, poi + 1)
    for i in range(len(pois)):
        if pois[i] < len(vectors):
            scale = inverse_length(vectors, pois[i])
            for row, weighting in enumerate((ALL, RECENT, LATEST)):
                weight = scale * weights[i, weighting]
                for d in range(dimensions):
                    embeddings[row, d] += weight * vectors[pois[i], d]
    for d in range(dimensions if len(trained) else 0):
        embeddings[0, d] = trained[0, d]
    for row in range(len(USER_EMBEDDINGS)):
        scale = inverse_length(embeddings, row)
        for d in range(dimensions):
            embeddings[row, d] *= scale
    return embeddings
