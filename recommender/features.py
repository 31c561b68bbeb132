"""The features of each candidate: one implementation for training, evaluation and serving."""

from itertools import accumulate

import numpy as np

from recommender import signals
from recommender.catalogue import Catalogue
from recommender.habits import HABITS, add_habits
from recommender.links import Links
from recommender.model import NEIGHBOURS, TRAITS, Model
from recommender.person import TASTES, WEIGHTINGS, Person

# Each group's features, and the floor that is added before taking their logarithm.
# A stored ranker depends on this table: a change to it is a new model format.
GROUPS: dict[str, tuple[tuple[str, ...], float]] = {
    "taste": (TASTES, 0),
    "neighbours": (tuple(f"{kind}_{w}" for kind in NEIGHBOURS for w in WEIGHTINGS), 0.003),
    "nearness": (
        (
            "nearest",
            "last",
            *(f"{km}_{w}" for km in signals.SCALES_KM for w in ("often", "recent")),
        ),
        1e-5,
    ),
    "category": (("all", "recent"), 0.3),
    "region": (("all", "recent"), 0.3),
    "place": (("visitors", *TRAITS), 0.1),
    "habits": (HABITS, 0.02),
}
NEXT_FEATURES = tuple(f"{group}.{name}" for group, (names, _) in GROUPS.items() for name in names)
FEATURES = NEXT_FEATURES[: -len(HABITS)]

_SIZES = [len(names) for names, _ in GROUPS.values()]
ROWS = {
    group: slice(stop - size, stop)
    for group, size, stop in zip(GROUPS, _SIZES, accumulate(_SIZES), strict=True)
}
_FLOORS = np.repeat([floor for _, floor in GROUPS.values()], _SIZES).astype(np.float32)[:, None]


def compute_features(
    person: Person,
    candidates: np.ndarray,
    links: Links,
    catalogue: Catalogue,
    model: Model,
    scratch: np.ndarray,
    at: float | None = None,
) -> np.ndarray:
    """[FEATURES, candidates]; with `at`, which may be NaN, [NEXT_FEATURES, candidates]."""
    pois, weights = person.pois, person.weights
    out = np.zeros((len(FEATURES if at is None else NEXT_FEATURES), len(candidates)), np.float32)
    signals.add_taste(out[ROWS["taste"]], candidates, person.tastes, model.poi_vectors)
    signals.add_neighbours(out[ROWS["neighbours"]], weights, *links)
    signals.add_nearness(out[ROWS["nearness"]], candidates, pois, weights, catalogue.points)
    for group, column, codes in (
        ("category", catalogue.category, catalogue.categories),
        ("region", catalogue.region, catalogue.regions),
    ):
        signals.add_shared(out[ROWS[group]], candidates, pois, weights, column, len(codes))
    signals.add_traits(out[ROWS["place"]], candidates, catalogue.visitors, model.traits)
    if at is not None:
        history = person.history
        add_habits(
            out[ROWS["habits"]],
            candidates,
            history.pois,
            history.times,
            history.counts,
            at,
            catalogue.category,
            len(catalogue.categories),
            catalogue.lon,
            model.hours,
            scratch,
        )
    positive = out[len(TASTES) :]
    positive += _FLOORS[len(TASTES) : len(out)]
    np.log(positive, out=positive)
    if len(model.poi_vectors) < len(catalogue):
        _treat_new_places_as_typical(out, candidates >= len(model.poi_vectors))
    return out


def _treat_new_places_as_typical(out: np.ndarray, new: np.ndarray) -> None:
    """Training has not seen them, which is no mark against them: position and category decide."""
    if new.any() and not new.all():
        for group in ("taste", "neighbours", "place"):
            rows = out[ROWS[group]]
            rows[:, new] = rows[:, ~new].mean(axis=1, keepdims=True)
