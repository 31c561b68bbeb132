"""Why a place is in a list: the signal that lifted it most, and the visit behind that signal."""

import numpy as np

from recommender.catalogue import Catalogue
from recommender.compiled import kernel
from recommender.features import GROUPS, NEXT_FEATURES
from recommender.model import NEIGHBOURS, Model
from recommender.person import RECENT, Person, inverse_length
from recommender.query import Reason
from recommender.ranker import Ranker

# The features of each signal, by the start of their names.
SIGNALS = {
    Reason.SIMILAR_TASTE: ("taste.",),
    Reason.VISITED_TOGETHER: ("neighbours.together",),
    Reason.OFTEN_NEXT: ("neighbours.transition", "habits.after_last"),
    Reason.NEAR_VISITED: ("nearness.", "neighbours.near"),
    Reason.SAME_CATEGORY: ("category.",),
    Reason.VISITED_BEFORE: ("habits.visits",),
    Reason.USUAL_HOUR: ("habits.at_this_hour", "habits.around_this_hour"),
    Reason.POPULAR: ("place.visitors", "place.checkins", "place.lately"),
}
# "Close to" is not said of anything further away.
NEAR_KM = 2.0


def _signal_of(feature: str) -> int:
    return next((s for s, prefixes in SIGNALS.items() if feature.startswith(prefixes)), -1)


_FEATURE_SIGNALS = np.array([_signal_of(name) for name in NEXT_FEATURES])
_KIND_SIGNALS = np.array([_signal_of(f"neighbours.{kind}") for kind in NEIGHBOURS])
_TASTE, _, _NEXT, _NEAR, _CATEGORY, _BEFORE, _HOUR, _, _POPULAR = map(int, Reason)
_REASONS = len(Reason)
_AFTER_LAST, _AT_HOUR = (
    NEXT_FEATURES.index(f"habits.{name}") for name in ("after_last_place", "at_this_hour")
)
# A habit takes about two check-ins.
_HABIT = np.log(1.5 + GROUPS["habits"][1])


def explain(
    chosen: np.ndarray,
    person: Person,
    candidates: np.ndarray,
    features: np.ndarray,
    ranker: Ranker,
    catalogue: Catalogue,
    model: Model,
    scratch: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The reason for each of the `chosen` rows of `candidates`, and the visit that it names."""
    items, pois = candidates[chosen], person.pois
    support = _links(items, pois, person.weights, *model.neighbours, scratch)
    _add_likeness(support, items, pois, catalogue.points, catalogue.category, model.poi_vectors)
    lifts = _lifts(chosen, features, ranker.linear, ranker.hidden, ranker.bias, ranker.output)
    return _choose(lifts, support, pois, chosen, features)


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
    size, count = x.shape
    lifts = np.zeros((len(chosen), _REASONS), np.float32)
    mean, own, slope = np.empty((3, size), np.float32)
    for f in range(size):
        total = np.float32(0)
        for c in range(count):
            total += x[f, c]
        mean[f] = total / count
    for item in range(len(chosen)):
        for f in range(size):
            own[f], slope[f] = x[f, chosen[item]], linear[f]
        for unit in range(len(bias)):
            total = bias[unit]
            for f in range(size):
                total += hidden[unit, f] * own[f]
            weight = output[unit] * np.float32(total > 0)
            for f in range(size):
                slope[f] += weight * hidden[unit, f]
        for f in range(size):
            if _FEATURE_SIGNALS[f] >= 0:
                lifts[item, _FEATURE_SIGNALS[f]] += slope[f] * (own[f] - mean[f])
    return lifts


@kernel
def _links(
    items: np.ndarray,
    pois: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    strengths: np.ndarray,
    slot: np.ndarray,
) -> np.ndarray:
    """[items, reasons, pois]: what each visited place adds to each signal of each item."""
    support = np.zeros((len(items), _REASONS, len(pois)), np.float32)
    for item in range(len(items)):
        slot[items[item]] = item + 1
    for i in range(len(pois)):
        row = pois[i] * len(NEIGHBOURS)
        for kind in range(len(NEIGHBOURS) if row + 1 < len(starts) else 0):
            for link in range(starts[row + kind], starts[row + kind + 1]):
                if slot[neighbours[link]]:
                    strength = (1 + weights[i, RECENT]) * strengths[link]
                    support[slot[neighbours[link]] - 1, _KIND_SIGNALS[kind], i] = strength
    for item in range(len(items)):
        slot[items[item]] = 0
    return support


@kernel
def _add_likeness(
    support: np.ndarray,
    items: np.ndarray,
    pois: np.ndarray,
    points: np.ndarray,
    category: np.ndarray,
    vectors: np.ndarray,
) -> None:
    for i, poi in enumerate(pois):
        scale = inverse_length(vectors, poi) if poi < len(vectors) else np.float32(0)
        for item, other in enumerate(items):
            squared, product = 0.0, np.float32(0)
            for axis in range(3):
                squared += (points[poi, axis] - points[other, axis]) ** 2
            if max(poi, other) < len(vectors):
                for d in range(vectors.shape[1]):
                    product += vectors[poi, d] * vectors[other, d]
            support[item, _TASTE, i] = scale * product
            support[item, _NEAR, i] = 1 / (squared + 1e-6) if squared < NEAR_KM**2 else 0
            support[item, _CATEGORY, i] = category[poi] == category[other] >= 0
            support[item, _BEFORE, i] = poi == other


@kernel
def _choose(
    lifts: np.ndarray, support: np.ndarray, pois: np.ndarray, chosen: np.ndarray, x: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A signal can be named only if some visit adds to it. The newer visit wins a tie."""
    reasons, because = np.empty(len(lifts), np.int64), np.empty(len(lifts), np.int64)
    visits = np.empty(_REASONS, np.int64)
    for item in range(len(lifts)):
        for reason in range(_REASONS):
            visits[reason], most = -1, 0.0
            for i in range(len(pois)):
                if support[item, reason, i] > most:
                    visits[reason], most = pois[i], support[item, reason, i]
        winner = _POPULAR
        if visits[_BEFORE] >= 0:
            # A revisit is explained by the person's own habits, or else by itself.
            winner, habits = _BEFORE, len(x) > _AT_HOUR
            for reason in range(_BEFORE):
                visits[reason] = -1
            if habits and x[_AFTER_LAST, chosen[item]] > _HABIT and visits[_BEFORE] != pois[0]:
                visits[_NEXT] = pois[0]
            if habits and x[_AT_HOUR, chosen[item]] > _HABIT:
                visits[_HOUR] = visits[_BEFORE]
        most = lifts[item, winner] if lifts[item, winner] > 0 else -np.inf
        for reason in range(_REASONS):
            if visits[reason] >= 0 and lifts[item, reason] > most:
                winner, most = reason, lifts[item, reason]
        reasons[item], because[item] = winner, visits[winner]
    return reasons, because
