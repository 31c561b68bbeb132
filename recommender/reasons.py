"""Why a place is in a list: the signal that lifted it most, and the visit behind that signal."""

import numpy as np

from recommender.catalogue import Catalogue
from recommender.compiled import kernel
from recommender.features import NEXT_FEATURES
from recommender.model import NEIGHBOURS, Model
from recommender.profile import RECENT, Profile
from recommender.query import Reason
from recommender.ranker import Ranker
from recommender.signals import dot

# The features of each signal, by the start of their names.
SIGNALS = {
    Reason.SIMILAR_TASTE: ("taste.",),
    Reason.VISITED_TOGETHER: ("neighbours.together", "neighbours.regression"),
    Reason.OFTEN_NEXT: ("neighbours.sequence", "neighbours.transition"),
    Reason.NEAR_VISITED: ("nearness.", "neighbours.near"),
    Reason.SAME_CATEGORY: ("category.",),
    Reason.POPULAR: ("popularity.",),
}
# "Near" is not said of anything further away.
NEAR_KM = 2.0


def _signal_of(feature: str) -> int:
    return next((s for s, prefixes in SIGNALS.items() if feature.startswith(prefixes)), -1)


_FEATURE_SIGNALS = np.array([_signal_of(name) for name in NEXT_FEATURES])
_KIND_SIGNALS = np.array([_signal_of(f"neighbours.{kind}") for kind in NEIGHBOURS])
_TASTE, _NEAR, _CATEGORY = (
    Reason.SIMILAR_TASTE.value,
    Reason.NEAR_VISITED.value,
    Reason.SAME_CATEGORY.value,
)
_BEFORE, _NEARBY, _POPULAR = (
    Reason.VISITED_BEFORE.value,
    Reason.POPULAR_NEARBY.value,
    Reason.POPULAR.value,
)
_REASONS = len(Reason)


def explain(
    chosen: np.ndarray,
    candidates: np.ndarray,
    features: np.ndarray,
    ranker: Ranker,
    profile: Profile,
    catalogue: Catalogue,
    model: Model,
    scratch: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The reason for each of the `chosen` rows of `candidates`, and the visit that it names."""
    lifts = _lifts(chosen, features, ranker.linear, ranker.hidden, ranker.bias, ranker.output)
    visits = _strongest_visits(
        candidates[chosen],
        profile.pois,
        profile.weights,
        catalogue.points,
        catalogue.category,
        model.poi_vectors,
        *model.neighbours,
        scratch,
    )
    return _choose(lifts, visits)


@kernel
def _lifts(
    chosen: np.ndarray,
    x: np.ndarray,
    linear: np.ndarray,
    hidden: np.ndarray,
    bias: np.ndarray,
    output: np.ndarray,
) -> np.ndarray:
    """[chosen, reasons]: the score's slope, times each signal's lead over the average candidate."""
    size = len(x)
    lifts = np.zeros((len(chosen), _REASONS), np.float32)
    mean, own, slope = np.zeros(size, np.float32), np.empty_like(linear), np.empty_like(linear)
    for f in range(size):
        total = np.float32(0)
        for c in range(x.shape[1]):
            total += x[f, c]
        mean[f] = total / x.shape[1]
    for item in range(len(chosen)):
        for f in range(size):
            own[f], slope[f] = x[f, chosen[item]], linear[f]
        for unit in range(len(bias)):
            weight = output[unit] * (dot(hidden[unit], own) + bias[unit] > 0)
            for f in range(size):
                slope[f] += weight * hidden[unit, f]
        for f in range(size):
            if _FEATURE_SIGNALS[f] >= 0:
                lifts[item, _FEATURE_SIGNALS[f]] += slope[f] * (own[f] - mean[f])
    return lifts


@kernel
def _strongest_visits(
    items: np.ndarray,
    pois: np.ndarray,
    weights: np.ndarray,
    points: np.ndarray,
    category: np.ndarray,
    vectors: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    strengths: np.ndarray,
    slot: np.ndarray,
) -> np.ndarray:
    """[items, reasons]: the visit that adds most to each signal, or -1 where none adds to it."""
    visits = np.full((len(items), _REASONS), -1, np.int64)
    most = np.zeros((len(items), _REASONS), np.float32)
    added = np.zeros((len(items), _REASONS), np.float32)
    for item in range(len(items)):
        slot[items[item]] = item + 1
    for i in range(len(pois)):
        poi, weight, known = pois[i], 1 + weights[i, RECENT], pois[i] < len(vectors)
        scale = 1 / np.sqrt(dot(vectors[poi], vectors[poi]) + 1e-12) if known else 0.0
        for kind in range(len(NEIGHBOURS) if known else 0):
            row = poi * len(NEIGHBOURS) + kind
            for link in range(starts[row], starts[row + 1]):
                if slot[neighbours[link]]:
                    added[slot[neighbours[link]] - 1, _KIND_SIGNALS[kind]] += (
                        weight * strengths[link]
                    )
        for item in range(len(items)):
            other, squared = items[item], 0.0
            for axis in range(3):
                squared += (points[poi, axis] - points[other, axis]) ** 2
            added[item, _NEAR] = 1 / (squared + 1e-6) if squared < NEAR_KM**2 else 0
            added[item, _CATEGORY] = weight * (category[poi] == category[other] >= 0)
            added[item, _BEFORE] = poi == other
            if known and other < len(vectors):
                added[item, _TASTE] = scale * dot(vectors[poi], vectors[other])
            for reason in range(_REASONS):
                if added[item, reason] > most[item, reason]:
                    most[item, reason], visits[item, reason] = added[item, reason], poi
                added[item, reason] = 0
    for item in range(len(items)):
        slot[items[item]] = 0
    return visits


@kernel
def _choose(lifts: np.ndarray, visits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    reasons, because = np.empty(len(lifts), np.int64), np.empty(len(lifts), np.int64)
    for item in range(len(lifts)):
        winner = _POPULAR
        most = lifts[item, _POPULAR] if lifts[item, _POPULAR] > 0 else -np.inf
        for reason in range(_BEFORE):
            if visits[item, reason] >= 0 and lifts[item, reason] > most:
                winner, most = reason, lifts[item, reason]
        if visits[item, _BEFORE] >= 0:
            winner = _BEFORE
        reasons[item], because[item] = winner, visits[item, winner]
    return reasons, because
