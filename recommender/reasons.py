"""Why a place is in a list: the signal that lifted it most, and the visit behind that signal."""

import numpy as np

from recommender.catalogue import Catalogue
from recommender.compiled import kernel
from recommender.features import GROUPS, NEXT_FEATURES
from recommender.geo import squared_chord
from recommender.links import KINDS, Links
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
    links: Links,
    features: np.ndarray,
    ranker: Ranker,
    catalogue: Catalogue,
    model: Model,
) -> tuple[np.ndarray, np.ndarray]:
    """The reason for each of the `chosen` rows of `candidates`, and the visit that it names."""
    visits = _alike(
        candidates[chosen], person.pois, catalogue.points, catalogue.category, model.poi_vectors
    )
    _add_linked(visits, chosen, len(candidates), person.pois, person.weights, *links)
    lifts = _lifts(chosen, features, ranker.linear, ranker.hidden, ranker.bias, ranker.output)
    return _choose(lifts, visits, person.pois, chosen, features)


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
def _alike(
    items: np.ndarray,
    pois: np.ndarray,
    points: np.ndarray,
    category: np.ndarray,
    vectors: np.ndarray,
) -> np.ndarray:
    """[items, reasons]: the visit that adds most to each signal, or -1. The newer wins a tie."""
    visits = np.full((len(items), _REASONS), -1)
    likest, nearest = np.zeros(len(items), np.float32), np.full(len(items), NEAR_KM**2)
    for poi in pois:
        scale = inverse_length(vectors, poi) if poi < len(vectors) else np.float32(0)
        for item, other in enumerate(items):
            product = np.float32(0)
            if max(poi, other) < len(vectors):
                for d in range(vectors.shape[1]):
                    product += vectors[poi, d] * vectors[other, d]
            if scale * product > likest[item]:
                visits[item, _TASTE], likest[item] = poi, scale * product
            squared = squared_chord(
                points, poi, points[other, 0], points[other, 1], points[other, 2]
            )
            if squared < nearest[item]:
                visits[item, _NEAR], nearest[item] = poi, squared
            if visits[item, _CATEGORY] < 0 and category[poi] == category[other] >= 0:
                visits[item, _CATEGORY] = poi
            if poi == other:
                visits[item, _BEFORE] = poi
    return visits


@kernel
def _add_linked(
    visits: np.ndarray,
    chosen: np.ndarray,
    count: int,
    pois: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    candidates: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """Adds the visit with the strongest link of each kind. Nearness goes by distance instead."""
    item_of, strongest = np.full(count, -1), np.zeros(visits.shape, np.float32)
    for item in range(len(chosen)):
        item_of[chosen[item]] = item
    for i in range(len(pois)):
        for kind in range(KINDS):
            reason, row = _KIND_SIGNALS[kind], i * KINDS + kind
            if reason == _NEAR:
                continue
            for link in range(starts[row], starts[row + 1]):
                item = item_of[candidates[link]]
                strength = (1 + weights[i, RECENT]) * strengths[link]
                if item >= 0 and strength > strongest[item, reason]:
                    visits[item, reason], strongest[item, reason] = pois[i], strength


@kernel
def _choose(
    lifts: np.ndarray, visits: np.ndarray, pois: np.ndarray, chosen: np.ndarray, x: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A signal can be named only if some visit adds to it."""
    reasons, because = np.empty(len(lifts), np.int64), np.empty(len(lifts), np.int64)
    for item, behind in enumerate(visits):
        winner = _POPULAR
        if behind[_BEFORE] >= 0:
            # A revisit is explained by the person's own habits, or else by itself.
            winner, habits = _BEFORE, len(x) > _AT_HOUR
            behind[:_BEFORE] = -1
            if habits and x[_AFTER_LAST, chosen[item]] > _HABIT and behind[_BEFORE] != pois[0]:
                behind[_NEXT] = pois[0]
            if habits and x[_AT_HOUR, chosen[item]] > _HABIT:
                behind[_HOUR] = behind[_BEFORE]
        most = lifts[item, winner] if lifts[item, winner] > 0 else -np.inf
        for reason in range(_REASONS):
            if behind[reason] >= 0 and lifts[item, reason] > most:
                winner, most = reason, lifts[item, reason]
        reasons[item], because[item] = winner, behind[winner]
    return reasons, because
