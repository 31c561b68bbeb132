"""Every group of features, and their matrix for some candidates."""

from itertools import accumulate

import numpy as np

from wherenext.recommender.features import affinity, context, habits
from wherenext.recommender.features.group import FeatureGroup, Inputs

# Those without a floor come first, so that one logarithm serves all the rest.
GROUPS = (
    affinity.EMBEDDING,
    affinity.PROFILE,
    context.SITUATION,
    affinity.NEIGHBOURS,
    affinity.DISTANCE,
    affinity.CATEGORY,
    affinity.REGION,
    affinity.KIND,
    affinity.POI,
    context.POSITION,
    context.HOUR,
    context.TREND,
)
NEXT_GROUPS = (*GROUPS, habits.HABITS)


def _names(groups: tuple[FeatureGroup, ...]) -> tuple[str, ...]:
    return tuple(f"{group.name}.{feature}" for group in groups for feature in group.features)


FEATURES, NEXT_FEATURES = _names(GROUPS), _names(NEXT_GROUPS)
TABLES = {name: columns for group in NEXT_GROUPS for name, columns in group.tables.items()}

_SIZES = [len(group.features) for group in NEXT_GROUPS]
_ROWS = [slice(stop - size, stop) for size, stop in zip(_SIZES, accumulate(_SIZES), strict=True)]
FLOORS = np.repeat([group.floor or 0 for group in NEXT_GROUPS], _SIZES).astype(np.float32)
_PLAIN = int(np.count_nonzero(FLOORS == 0))
assert FLOORS[_PLAIN:].all()


def compute_features(inputs: Inputs, habits: bool) -> np.ndarray:
    """[FEATURES, candidates], or with the user's habits [NEXT_FEATURES, candidates]."""
    groups, names = (NEXT_GROUPS, NEXT_FEATURES) if habits else (GROUPS, FEATURES)
    out = np.zeros((len(names), len(inputs.pois)), np.float32)
    for group, rows in zip(groups, _ROWS, strict=False):
        group.compute(out[rows], inputs)
    positive = out[_PLAIN:]
    positive += FLOORS[_PLAIN : len(out), None]
    np.log(positive, out=positive)
    return out
