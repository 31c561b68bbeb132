"""The user's side of a model, computed for each request from the live history."""

from typing import NamedTuple

import numpy as np

from recommender.compiled import kernel, prefetch
from recommender.history import History
from recommender.model import Model

# Bounds the cost of a request. Older places are still left out of lists, but steer nothing.
MAX_PLACES = 128
WEIGHTINGS = ("all", "often", "recent", "latest")
ALL, OFTEN, RECENT, LATEST = range(len(WEIGHTINGS))
# The user's SSTGL vector, then the means of their places' vectors under two weightings.
TASTES = ("trained", "recent", "latest")


class Person(NamedTuple):
    history: History
    pois: np.ndarray  # the latest distinct places, newest first
    visits: np.ndarray  # to each of them
    weights: np.ndarray  # [pois, WEIGHTINGS]: how much each one counts
    tastes: np.ndarray  # [TASTES, dimensions], of length 1 or 0

    @property
    def taste(self) -> np.ndarray:
        """What the index is searched with: the trained vector, moved towards recent places."""
        return self.tastes[0] + self.tastes[1]


def person_of(history: History, model: Model, scratch: np.ndarray) -> Person:
    """`scratch` holds a zero for each place, before and after: here, and wherever it is passed."""
    pois, visits, weights = _latest_places(history.pois, history.counts, scratch)
    row = model.user_keys.searchsorted(history.user)
    trained = row < len(model.user_keys) and model.user_keys[row] == history.user
    tastes = _tastes(pois, weights, model.poi_vectors, model.user_vectors[row : row + trained])
    return Person(history, pois, visits, weights, tastes)


@kernel
def _latest_places(
    pois: np.ndarray, counts: np.ndarray, slot: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    places, visits = np.empty(MAX_PLACES, np.int64), np.zeros(MAX_PLACES, np.float32)
    size = 0
    for row in range(len(pois) - 1, -1, -1):
        poi = pois[row]
        if not slot[poi] and size < MAX_PLACES:
            places[size] = poi
            size += 1
            slot[poi] = size
        if slot[poi]:
            visits[slot[poi] - 1] += counts[row]
    weights = np.empty((size, len(WEIGHTINGS)), np.float32)
    for age in range(size):
        slot[places[age]] = 0
        weights[age, ALL] = 1
        weights[age, OFTEN] = np.log2(1 + visits[age])
        weights[age, RECENT] = 1 / (1 + (age / 8) ** 2)
        weights[age, LATEST] = 1 / (1 + age) ** 2
    return places[:size], visits[:size], weights


@kernel
def _tastes(
    pois: np.ndarray, weights: np.ndarray, vectors: np.ndarray, trained: np.ndarray
) -> np.ndarray:
    """`trained` has the user's vector, or no row: then the mean of all their places stands in."""
    dimensions = vectors.shape[1]
    tastes = np.zeros((len(TASTES), dimensions), np.float32)
    for poi in pois:
        prefetch(vectors, poi, poi + 1)
    for i in range(len(pois)):
        if pois[i] < len(vectors):
            scale = inverse_length(vectors, pois[i])
            for taste, weighting in enumerate((ALL, RECENT, LATEST)):
                weight = scale * weights[i, weighting]
                for d in range(dimensions):
                    tastes[taste, d] += weight * vectors[pois[i], d]
    for d in range(dimensions if len(trained) else 0):
        tastes[0, d] = trained[0, d]
    for taste in range(len(TASTES)):
        scale = inverse_length(tastes, taste)
        for d in range(dimensions):
            tastes[taste, d] *= scale
    return tastes


@kernel
def inverse_length(vectors: np.ndarray, row: int) -> float:
    squared = np.float32(1e-12)
    for d in range(vectors.shape[1]):
        squared += vectors[row, d] * vectors[row, d]
    return np.float32(1) / np.sqrt(squared)
