"""The user's side of a model, computed for each request from the live history."""

from typing import NamedTuple

import numpy as np

from recommender.compiled import kernel
from recommender.history import History
from recommender.model import Model
from recommender.profile import WEIGHTINGS, Profile, profile_of
from recommender.signals import dot

TASTES = ("trained", *WEIGHTINGS)


class Person(NamedTuple):
    history: History
    profile: Profile
    tastes: np.ndarray  # [TASTES, dimensions], of length 1 or 0
    moment: int  # the model's last row of trends before the latest check-in


def person_of(history: History, model: Model, scratch: np.ndarray) -> Person:
    profile = profile_of(history, scratch)
    tastes = _tastes(
        history.user,
        profile.pois,
        profile.weights,
        model.user_keys,
        model.user_vectors,
        model.poi_vectors,
    )
    # NaN sorts last, so a history without times gets the newest trends.
    moment = model.trend_times.searchsorted(history.times[-1], "right") - 1
    return Person(history, profile, tastes, max(int(moment), 0))


@kernel
def _tastes(
    user: int,
    pois: np.ndarray,
    weights: np.ndarray,
    user_keys: np.ndarray,
    user_vectors: np.ndarray,
    poi_vectors: np.ndarray,
) -> np.ndarray:
    dimensions = poi_vectors.shape[1]
    tastes = np.zeros((len(TASTES), dimensions), np.float32)
    for i in range(len(pois)):
        if pois[i] < len(poi_vectors):
            vector = poi_vectors[pois[i]]
            scale = 1 / np.sqrt(dot(vector, vector) + np.float32(1e-12))
            for w in range(len(WEIGHTINGS)):
                weight = np.float32(scale * weights[i, w])
                for d in range(dimensions):
                    tastes[1 + w, d] += weight * vector[d]
    row = np.searchsorted(user_keys, user)
    trained = row < len(user_keys) and user_keys[row] == user
    for d in range(dimensions):
        tastes[0, d] = user_vectors[row, d] if trained else tastes[1, d]
    for t in range(len(TASTES)):
        scale = 1 / np.sqrt(dot(tastes[t], tastes[t]) + np.float32(1e-12))
        for d in range(dimensions):
            tastes[t, d] *= scale
    return tastes
