"""The features of each candidate: one implementation for training, evaluation and serving."""

from itertools import accumulate

import numpy as np

from recommender import signals
from recommender.catalogue import Catalogue
from recommender.habits import HABITS, add_habits
from recommender.model import NEIGHBOURS, TRAITS, Model
from recommender.person import TASTES, Person
from recommender.profile import WEIGHTINGS

# Each group's features, and the floor that is added before taking their logarithm.
# A stored ranker depends on this table: a change to it is a new model format.
GROUPS: dict[str, tuple[tuple[str, ...], float]] = {
    "taste": (TASTES, 0),
    "neighbours": (tuple(f"{kind}_{w}" for kind in NEIGHBOURS for w in WEIGHTINGS), 0.003),
    "nearness": (
        ("nearest", "last", *(f"{km}_{w}" for km in signals.SCALES_KM for w in ("all", "recent"))),
        1e-5,
    ),
    "category": (("all", "recent"), 0.3),
    "region": (("all", "recent"), 0.3),
    "popularity": (("visitors", "then", "now"), 0.3),
    "traits": (TRAITS, 0.03),
    "person": (("places", "mainstream"), 1),
    "habits": (HABITS, 0.02),
}
NEXT_FEATURES = tuple(f"{group}.{name}" for group, (names, _) in GROUPS.items() for name in names)
FEATURES = NEXT_FEATURES[: -len(HABITS)]

_SIZES = [len(names) for names, _ in GROUPS.values()]
ROWS = {
    group: slice(stop - size, stop)
    for group, size, stop in zip(GROUPS, _SIZES, accumulate(_SIZES), strict=True)
}
_FLOORS = np.repeat(np.float32([floor for _, floor in GROUPS.values()]), _SIZES)[:, None]


def compute_features(
    person: Person,
    candidates: np.ndarray,
    catalogue: Catalogue,
    model: Model,
    scratch: np.ndarray,
    at: float | None = None,
) -> np.ndarray:
    """[FEATURES, candidates]; with `at`, which may be NaN, [NEXT_FEATURES, candidates]."""
    pois, _, weights = person.profile
    out = np.zeros((len(FEATURES if at is None else NEXT_FEATURES), len(candidates)), np.float32)
    signals.add_taste(out[ROWS["taste"]], candidates, person.tastes, model.poi_vectors)
    signals.add_neighbours(
        out[ROWS["neighbours"]], candidates, pois, weights, *model.neighbours, scratch
    )
    signals.add_nearness(out[ROWS["nearness"]], candidates, pois, weights, catalogue.points)
    for group, column, codes in (
        ("category", catalogue.category, catalogue.categories),
        ("region", catalogue.region, catalogue.regions),
    ):
        signals.add_shared(out[ROWS[group]], candidates, pois, weights, column, len(codes))
    popularity = out[ROWS["popularity"]]
    popularity[0] = catalogue.visitors[candidates]
    signals.add_rows(popularity[1:], candidates, model.trends[person.moment, :, None])
    signals.add_rows(popularity[2:], candidates, model.trends[-1, :, None])
    signals.add_rows(out[ROWS["traits"]], candidates, model.traits)
    out[ROWS["person"].start] = len(pois)
    out[ROWS["person"].start + 1] = np.exp(np.log1p(catalogue.visitors[pois]).mean())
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
    return out
