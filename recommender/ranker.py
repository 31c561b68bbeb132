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
    scores = np.dot(linear, x)
    if len(bias):
        units = np.dot(hidden, x)
        for unit in range(len(bias)):
            shift, weight = bias[unit], output[unit]
            for c in range(len(scores)):
                scores[c] += weight * max(units[unit, c] + shift, np.float32(0))
    return scores
