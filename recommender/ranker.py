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

    def __post_init__(self) -> None:
        size, units = len(self.features), len(self.bias)
        shapes = self.linear.shape, self.hidden.shape, self.output.shape
        if shapes != ((size,), (units, size), (units,)):
            raise UnusableModel(f"its ranker's weights do not fit its {size} features")
        for array in vars(self).values():
            array.flags.writeable = False

    @classmethod
    def weighted_sum(cls, weights: dict[str, float]) -> "Ranker":
        linear, none = np.array(list(weights.values()), np.float32), np.zeros(0, np.float32)
        return cls(np.array(list(weights)), linear, none.reshape(0, len(weights)), none, none)

    def aligned(self, features: Sequence[str]) -> "Ranker":
        """The same function of these features. Those that it was not fitted on get no weight."""
        if unknown := sorted(set(self.features.tolist()) - set(features)):
            raise UnusableModel(f"its ranker needs the unknown feature {unknown[0]!r}")
        linear, hidden = (
            columns_by_name(weights, self.features.tolist(), features)
            for weights in (self.linear, self.hidden)
        )
        return Ranker(np.array(features), linear, hidden, self.bias, self.output)

    def score(self, features: np.ndarray) -> np.ndarray:
        """[features, candidates] -> [candidates]"""
        return _forward(features, self.linear, self.hidden, self.bias, self.output)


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
    x: np.ndarray, linear: np.ndarray, hidden: np.ndarray, bias: np.ndarray, output: np.ndarray
) -> np.ndarray:
    # Not BLAS, which would wake other cores for a product of this size.
    size, count = x.shape
    scores, unit = np.zeros(count, np.float32), np.empty(count, np.float32)
    for f in range(size):
        for c in range(count):
            scores[c] += linear[f] * x[f, c]
    for u in range(len(bias)):
        for c in range(count):
            unit[c] = bias[u]
        # Four features to a pass, since storing the sums is what takes the time.
        for f in range(0, size - 3, 4):
            w0, w1, w2, w3 = hidden[u, f], hidden[u, f + 1], hidden[u, f + 2], hidden[u, f + 3]
            for c in range(count):
                unit[c] += w0 * x[f, c] + w1 * x[f + 1, c] + w2 * x[f + 2, c] + w3 * x[f + 3, c]
        for f in range(size - size % 4, size):
            w0 = hidden[u, f]
            for c in range(count):
                unit[c] += w0 * x[f, c]
        w0 = output[u]
        for c in range(count):
            scores[c] += w0 * max(unit[c], np.float32(0))
    return scores
