"""Training examples as arrays. Free of faiss, so that they can cross to the torch process."""

from typing import NamedTuple

import numpy as np


class Examples(NamedTuple):
    names: tuple[str, ...]  # of the features
    features: np.ndarray  # float16 [lists, width, features]
    targets: np.ndarray  # [lists, width]: positive where the user went
    offsets: np.ndarray  # [lists, width]: the log of how many candidates each one stands for

    def head(self, count: int) -> "Examples":
        return Examples(self.names, *(array[:count].copy() for array in self[1:]))

    def plus(self, other: "Examples | None") -> "Examples":
        if other is None:
            return self
        return Examples(self.names, *map(np.concatenate, zip(self[1:], other[1:], strict=True)))
