"""The small network that turns a candidate's features into its score."""

from dataclasses import dataclass

import numpy as np

from recommender.compiled import kernel


@dataclass(frozen=True)
class Ranker:
    """score = linear·x + output·relu(hidden·x + bias)"""

    linear: np.ndarray  # [features]
    hidden: np.ndarray  # [units, features]
    bias: np.ndarray  # [units]
    output: np.ndarray  # [units]

    def __post_init__(self) -> None:
        for array in vars(self).values():
            array.flags.writeable = False

    @classmethod
    def weighted_sum(cls, names: tuple[str, ...], weights: dict[str, float]) -> "Ranker":
        linear = np.zeros(len(names), np.float32)
        linear[[names.index(name) for name in weights]] = list(weights.values())
        none = np.zeros(0, np.float32)
        return cls(linear, none.reshape(0, len(names)), none, none)

    def score(self, features: np.ndarray) -> np.ndarray:
        """[features, candidates] -> [candidates]"""
        return _forward(features, self.linear, self.hidden, self.bias, self.output)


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
