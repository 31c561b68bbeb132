"""Training examples as arrays. Free of faiss, so that they can cross to the torch process."""

from typing import NamedTuple

import numpy as np


class Examples(NamedTuple):
    names: tuple[str, ...]  # of the features
    features: np.ndarray  # float16 [lists, width, features]
    targets: np.ndarray  # [lists, width]: positive where the user went
    offsets: np.ndarray  # [lists, width]: the log of how many candidates each one stands for
