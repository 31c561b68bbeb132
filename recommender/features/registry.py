"""Every group of features, and their matrix for some candidates."""

from itertools import accumulate

import numpy as np

from wherenext.recommender.features import affinity, habits
from wherenext.recommender.features.group import FeatureGroup, Inputs

GROUPS = (
    affinity.EMBEDDING,
    affinity.NEIGHBOURS,
    affinity.DISTANCE,
    affinity.CATEGORY,
    affinity.REGION,
    affinity.POI,
)
NEXT_GROUPS = (*GROUPS, habits.HABITS)


def _names(groups: tuple[FeatureGroup, ...]) -> tuple[str, ...]:
    return tuple(f"{group.name}.{feature}" for group in groups for feature in group.features)


FEATURES, NEXT_FEATURES = _names(GROUPS), _names(NEXT_GROUPS)
TABLES = {name: columns for group in NEXT_GROUPS for name, columns in group.tables.items()}

_SIZES = [len(group.features) for group in NEXT_GROUPS]
_ROWS = [slice(stop - size, stop) for size, stop in zip(_SIZES, accumulate(_SIZES), strict=True)]
_FLOORS = np.repeat([group.floor or 0 for group in NEXT_GROUPS], _SIZES).astype("f4")[:, None]
_AS_THEY_ARE = np.flatnonzero(_FLOORS == 0)


def compute_features(inputs: Inputs) -> np.ndarray:
    """[FEATURES, candidates]; given a time, which may be NaN, [NEXT_FEATURES, candidates]."""
    groups, names = (GROUPS, FEATURES) if inputs.at is None else (NEXT_GROUPS, NEXT_FEATURES)
    out = np.zeros((len(names), len(inputs.pois)), np.float32)
    for group, rows in zip(groups, _ROWS, strict=False):
        group.compute(out[rows], inputs)
    # One logarithm over the whole matrix costs less than one for each group.
    plain, out[_AS_THEY_ARE] = out[_AS_THEY_ARE], 1
    out += _FLOORS[: len(out)]
    np.log(out, out=out)
    out[_AS_THEY_ARE] = plain
    if len(inputs.poi_vectors) < len(inputs.catalogue):
        _impute_new_pois(out, inputs.pois >= len(inputs.poi_vectors))
    return out


def _impute_new_pois(out: np.ndarray, new: np.ndarray) -> None:
    """A place added since training gets the mean of each learned feature, so it is not buried."""
    if new.any() and not new.all():
        for group, rows in zip(GROUPS, _ROWS, strict=False):
            if group.learned:
                out[rows, new] = out[rows, ~new].mean(axis=1, keepdims=True)
