"""A history boiled down to its latest distinct places, and how much each one counts."""

from typing import NamedTuple

import numpy as np

from recommender.compiled import kernel
from recommender.history import History

# Bounds the cost of a request. Older places are still left out of lists, but steer nothing.
MAX_PLACES = 128
WEIGHTINGS = ("all", "often", "recent", "latest")
ALL, OFTEN, RECENT, LATEST = range(len(WEIGHTINGS))


class Profile(NamedTuple):
    pois: np.ndarray  # [places], the most recently visited first
    visits: np.ndarray  # [places]
    weights: np.ndarray  # [places, weightings]


def profile_of(history: History, scratch: np.ndarray) -> Profile:
    """`scratch` has a zero for each place of the catalogue, before and after."""
    return Profile(*_summarise(history.pois, history.counts, scratch))


@kernel
def _summarise(
    pois: np.ndarray, counts: np.ndarray, slot: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    places = np.empty(MAX_PLACES, np.int32)
    visits = np.zeros(MAX_PLACES, np.float32)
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
