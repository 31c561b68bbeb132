"""The small network that turns a candidate's features into its score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherenext.recommender.jit import kernel
from wherenext.recommender.types import UnusableModel


@dataclass(frozen=True)
class Ranker:
    """score = linear·x + output·relu(hidden·x + bias)"""

    features: np.ndarray  # [features]: their names
    linear: np.ndarray  # [features]
    hidden: np.ndarray  # [units, features]
    bias: np.ndarray  # [units]
    output: np.ndarray  # [units]
    # [2, features]: the range that it was fitted on, beyond which it would guess wildly.
    bounds: np.ndarray

    def __post_init__(self) -> None:
        size, units = len(self.features), len(self.bias)
        shapes = self.linear.shape, self.hidden.shape, self.output.shape, self.bounds.shape
        if shapes != ((size,), (units, size), (units,), (2, size)):
            raise UnusableModel(f"its ranker's weights do not fit its {size} features")
        for array in vars(self).values():
            array.flags.writeable = False

    @classmethod
    def weighted_sum(cls, weights: dict[str, float]) -> "Ranker":
        linear, none = np.array(list(weights.values()), np.float32), np.zeros(0, np.float32)
        return cls(
            np.array(list(weights)),
            linear,
            none.reshape(0, len(weights)),
            none,
            none,
            unbounded(len(weights)),
        )

    def aligned(self, features: Sequence[str]) -> "Ranker":
        """The same function of these features. Those that it was not fitted on get no weight."""
        if unknown := sorted(set(self.features.tolist()) - set(features)):
            raise UnusableModel(f"its ranker needs the unknown feature {unknown[0]!r}")
        linear, hidden = (
            columns_by_name(weights, self.features.tolist(), features)
            for weights in (self.linear, self.hidden)
        )
        bounds = columns_by_name(self.bounds, self.features.tolist(), features)
        bounds = np.where(np.isin(features, self.features), bounds, unbounded(len(features)))
        return Ranker(np.array(features), linear, hidden, self.bias, self.output, bounds)

    def score(self, features: np.ndarray) -> np.ndarray:
        """[features, candidates] -> [candidates]"""
        return _forward(features, self.bounds, self.linear, self.hidden, self.bias, self.output)


def unbounded(size: int) -> np.ndarray:
    return np.repeat(np.array([[-1e9], [1e9]], np.float32), size, axis=1)


def columns_by_name(array: np.ndarray, stored: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """Orders the last axis as `wanted`, with zeros for what was not stored."""
    if tuple(stored) == tuple(wanted):
        return array
    selected = np.zeros((*array.shape[:-1], len(wanted)), array.dtype)
    for column, name in enumerate(wanted):
        if name in stored:
            selected[..., column] = array[..., stored.index(name)]
    return selected


@kernel
def _forward(
    features: np.ndarray,
    bounds: np.ndarray,
    linear: np.ndarray,
    hidden: np.ndarray,
    bias: np.ndarray,
    output: np.ndarray,
) -> np.ndarray:
    # Not BLAS, which would wake other cores for a product of this size.
    count = features.shape[1]
    scores, unit = np.zeros(count, np.float32), np.empty(count, np.float32)
    # Only the features that vary and have weight take part. The others add to each unit's bias.
    x, weights, bias, size = np.empty_like(features), np.empty_like(hidden), bias.copy(), 0
    for f in range(len(features) if count else 0):
        low, high, weight, first = bounds[0, f], bounds[1, f], linear[f], features[f, 0]
        differ = 0
        for c in range(count):
            value = features[f, c]
            differ += value != first
            x[size, c] = value = low if value < low else high if value > high else value
            scores[c] += weight * value
        used = False
        for u in range(len(bias)):
            weights[u, size] = hidden[u, f]
            bias[u] += 0 if differ else hidden[u, f] * x[size, 0]
            used |= hidden[u, f] != 0
        size += used and differ > 0
    for u in range(len(bias)):
        for c in range(count):
            unit[c] = bias[u]
        # Four features to a pass, since storing the sums is what takes the time.
        for f in range(0, size - 3, 4):
            w0, w1, w2, w3 = weights[u, f], weights[u, f + 1], weights[u, f + 2], weights[u, f + 3]
            for c in range(count):
                unit[c] += w0 * x[f, c] + w1 * x[f + 1, c] + w2 * x[f + 2, c] + w3 * x[f + 3, c]
        for f in range(size - size % 4, size):
            w0 = weights[u, f]
            for c in range(count):
                unit[c] += w0 * x[f, c]
        w0 = output[u]
        for c in range(count):
            scores[c] += w0 * max(unit[c], np.float32(0))
    return scores
