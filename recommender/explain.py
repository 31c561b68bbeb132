"""Why a place is in a list: the signal that lifted it most, and the visit behind that signal."""

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.features.affinity import NEIGHBOURS
from wherenext.recommender.features.context import RUSH
from wherenext.recommender.features.registry import FLOORS, NEXT_FEATURES, NEXT_GROUPS
from wherenext.recommender.geo import squared_chord
from wherenext.recommender.jit import inverse_length, kernel
from wherenext.recommender.model import Model
from wherenext.recommender.neighbours import KINDS, LINK_KINDS, NeighbourMatrix
from wherenext.recommender.profile import RECENT, UserProfile
from wherenext.recommender.ranker import Ranker
from wherenext.recommender.types import Reason

# "Close to" is not said of anything further away.
NEAR_KM = 2.0
# Nor is "Popular nearby", or "Popular" of a place with fewer visitors.
NEARBY_KM = 20
POPULAR_VISITORS = 3


# The reason that each feature can be given as, or -1.
_FEATURE_REASONS = np.array(
    [
        next((reason for start, reason in group.reasons.items() if name.startswith(start)), -1)
        for group in NEXT_GROUPS
        for name in group.features
    ]
)
_LINK_REASONS = np.array([NEIGHBOURS.reasons[kind] for kind in LINK_KINDS])
_TASTE, _TOGETHER = int(Reason.SIMILAR_TASTE), int(Reason.VISITED_TOGETHER)
_NEXT, _NEAR, _HOUR = int(Reason.OFTEN_NEXT), int(Reason.NEAR_VISITED), int(Reason.USUAL_HOUR)
_CATEGORY, _BEFORE = int(Reason.SAME_CATEGORY), int(Reason.VISITED_BEFORE)
_POPULAR, _NEARBY, _RUSH = int(Reason.POPULAR), int(Reason.NEARBY), int(Reason.TRENDING)
_GOOD_HOUR = int(Reason.GOOD_HOUR)
_REASONS = len(Reason)
# Reasons that are true only where a feature reaches a value.
_CLAIMS = {
    Reason.NEARBY: ("position.within_400m", 0.25),
    Reason.TRENDING: ("trend.surge", RUSH),
    Reason.GOOD_HOUR: ("hour.poi", 1.5),
    # A habit takes about two check-ins.
    Reason.OFTEN_NEXT: ("habits.after_last_place", 1.5),
    Reason.USUAL_HOUR: ("habits.at_this_hour", 1.5),
}
_PROOF, _AT_LEAST = np.zeros(_REASONS, np.int64), np.zeros(_REASONS, np.float32)
for _reason, (_feature, _value) in _CLAIMS.items():
    _PROOF[_reason] = NEXT_FEATURES.index(_feature)
    _AT_LEAST[_reason] = np.log(_value + FLOORS[_PROOF[_reason]])
_NEED_NO_VISIT = (_NEARBY, _GOOD_HOUR)
# Nearly every listed place owes something to popularity, nearness or the hour, which says least.
_OBVIOUS = 0.3


def explain(
    chosen: np.ndarray,
    profile: UserProfile,
    candidates: np.ndarray,
    links: NeighbourMatrix,
    features: np.ndarray,
    ranker: Ranker,
    catalogue: Catalogue,
    model: Model,
) -> tuple[np.ndarray, np.ndarray]:
    """The reason for each of the `chosen` rows of `candidates`, and the visit that it names."""
    nameable = catalogue.listing.nameable[profile.pois] & (profile.strengths > 0.2)
    visits = _most_similar_visits(
        candidates[chosen],
        profile.pois,
        profile.visits,
        nameable,
        catalogue.points,
        catalogue.category,
    )
    _add_linked(
        visits,
        chosen,
        candidates,
        profile.pois,
        profile.weights,
        nameable,
        model.poi_vectors,
        *links,
    )
    _drop_branches(visits, candidates[chosen], catalogue.chain)
    attributions = _attributions(
        chosen, features, ranker.bounds, ranker.linear, ranker.hidden, ranker.bias, ranker.output
    )
    return _choose(attributions, visits, profile.pois, catalogue.listing.nameable, chosen, features)


def refine_popular(reasons: np.ndarray, visitors: np.ndarray, km: np.ndarray | None) -> None:
    """Words `POPULAR` and `NEARBY` so that they are true, by visitors and distance."""
    for item, reason in enumerate(reasons.tolist()):
        if reason in (Reason.POPULAR, Reason.NEARBY):
            distance = np.nan if km is None else km[item]
            if visitors[item] >= POPULAR_VISITORS:
                reasons[item] = Reason.POPULAR_NEARBY if distance < NEARBY_KM else Reason.POPULAR
            else:
                reasons[item] = Reason.NEARBY if distance < NEAR_KM else Reason.NEW_TO_TRY


@kernel
def _attributions(
    chosen: np.ndarray,
    x: np.ndarray,
    bounds: np.ndarray,
    linear: np.ndarray,
    hidden: np.ndarray,
    bias: np.ndarray,
    output: np.ndarray,
) -> np.ndarray:
    """[chosen, reasons]: gradient × input, with the input taken from the average candidate's."""
    size, count = x.shape
    attributions = np.zeros((len(chosen), _REASONS), np.float32)
    mean, own, slope = np.empty((3, size), np.float32)
    for f in range(size):
        total = np.float32(0)
        for c in range(count):
            total += x[f, c]
        mean[f] = min(max(total / count, bounds[0, f]), bounds[1, f])
    for item in range(len(chosen)):
        for f in range(size):
            own[f], slope[f] = min(max(x[f, chosen[item]], bounds[0, f]), bounds[1, f]), linear[f]
        for unit in range(len(bias)):
            total = bias[unit]
            for f in range(size):
                total += hidden[unit, f] * own[f]
            weight = output[unit] * np.float32(total > 0)
            for f in range(size):
                slope[f] += weight * hidden[unit, f]
        for f in range(size):
            if _FEATURE_REASONS[f] >= 0:
                attributions[item, _FEATURE_REASONS[f]] += slope[f] * (own[f] - mean[f])
    return attributions


@kernel
def _most_similar_visits(
    items: np.ndarray,
    pois: np.ndarray,
    counts: np.ndarray,
    nameable: np.ndarray,
    points: np.ndarray,
    category: np.ndarray,
) -> np.ndarray:
    """[items, reasons]: the visit that adds most to each signal, or -1. The newer wins a tie."""
    visits, nearest = np.full((len(items), _REASONS), -1), np.full(len(items), NEAR_KM**2)
    for i, poi in enumerate(pois):
        for item, other in enumerate(items):
            if poi == other and counts[i]:
                visits[item, _BEFORE] = poi
            if poi == other or not nameable[i]:
                continue
            squared = squared_chord(
                points, poi, points[other, 0], points[other, 1], points[other, 2]
            )
            if squared < nearest[item]:
                visits[item, _NEAR], nearest[item] = poi, squared
            if visits[item, _CATEGORY] < 0 and category[poi] == category[other] >= 0:
                visits[item, _CATEGORY] = poi
    return visits


@kernel
def _add_linked(
    visits: np.ndarray,
    chosen: np.ndarray,
    candidates: np.ndarray,
    pois: np.ndarray,
    weights: np.ndarray,
    nameable: np.ndarray,
    vectors: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """Adds the visit with the strongest link of each kind. Nearness goes by distance instead.

    Taste is put down only to a co-visited place, so that someone did go to both.
    """
    item_of, strongest = np.full(len(candidates), -1), np.zeros(visits.shape, np.float32)
    for item in range(len(chosen)):
        item_of[chosen[item]] = item
    for i, poi in enumerate(pois):
        for kind in range(KINDS if nameable[i] else 0):
            reason, row = _LINK_REASONS[kind], i * KINDS + kind
            if reason == _NEAR:
                continue
            for link in range(starts[row], starts[row + 1]):
                item = item_of[ends[link]]
                if item < 0:
                    continue
                strength = (1 + weights[i, RECENT]) * strengths[link]
                if strength > strongest[item, reason]:
                    visits[item, reason], strongest[item, reason] = poi, strength
                if reason == _TOGETHER:
                    product = np.float32(0)
                    for d in range(vectors.shape[1]):
                        product += vectors[poi, d] * vectors[candidates[ends[link]], d]
                    likeness = product * inverse_length(vectors, poi)
                    if likeness > strongest[item, _TASTE]:
                        visits[item, _TASTE], strongest[item, _TASTE] = poi, likeness


@kernel
def _drop_branches(visits: np.ndarray, items: np.ndarray, chain: np.ndarray) -> None:
    """A branch has its chain's name, so naming one would read as the place explaining itself."""
    for item, poi in enumerate(items):
        for reason, visit in enumerate(visits[item]):
            if visit >= 0 and visit != poi and chain[visit] == chain[poi] != 0:
                visits[item, reason] = -1


@kernel
def _choose(
    attributions: np.ndarray,
    visits: np.ndarray,
    pois: np.ndarray,
    nameable: np.ndarray,
    chosen: np.ndarray,
    x: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A signal can be named only if some visit adds to it."""
    reasons, reason_pois = (
        np.empty(len(attributions), np.int64),
        np.empty(len(attributions), np.int64),
    )
    # A rush is told whatever else lifted the place, but in a young service every place has one.
    rushed = x[_PROOF[_RUSH]] >= _AT_LEAST[_RUSH]
    is_news = rushed.mean() < 0.1
    for item, behind in enumerate(visits):
        winner = _POPULAR
        if behind[_BEFORE] >= 0:
            # A revisit is explained by the user's own habits, or else by itself.
            winner, habits = _BEFORE, len(x) > _PROOF[_HOUR]
            behind[:_BEFORE] = -1
            follows = behind[_BEFORE] != pois[0] and nameable[pois[0]]
            if habits and follows and x[_PROOF[_NEXT], chosen[item]] > _AT_LEAST[_NEXT]:
                behind[_NEXT] = pois[0]
            if habits and x[_PROOF[_HOUR], chosen[item]] > _AT_LEAST[_HOUR]:
                behind[_HOUR] = behind[_BEFORE]
        attributions[item, _POPULAR] *= _OBVIOUS
        attributions[item, _NEARBY] *= _OBVIOUS / 2
        attributions[item, _GOOD_HOUR] *= _OBVIOUS
        most = attributions[item, winner] if attributions[item, winner] > 0 else -np.inf
        for reason in range(_REASONS):
            if behind[reason] >= 0 and attributions[item, reason] > most:
                winner, most = reason, attributions[item, reason]
        for reason in _NEED_NO_VISIT:
            is_true = x[_PROOF[reason], chosen[item]] >= _AT_LEAST[reason]
            if is_true and behind[_BEFORE] < 0 and attributions[item, reason] > max(most, 0.1):
                winner, most = reason, attributions[item, reason]
        if is_news and behind[_BEFORE] < 0 and rushed[chosen[item]]:
            winner = _RUSH
        reasons[item], reason_pois[item] = winner, behind[winner]
        if behind[winner] >= 0 and not nameable[behind[winner]]:
            reason_pois[item] = -1
    return reasons, reason_pois
