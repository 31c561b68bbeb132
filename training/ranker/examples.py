"""Training lists as arrays, which can cross to the process that has torch."""

from typing import NamedTuple

import numpy as np


class Examples(NamedTuple):
    features: np.ndarray  # float16 [lists, width, features]
    targets: np.ndarray  # [lists, width]: positive where the user went
    offsets: np.ndarray  # [lists, width]: the log of how many candidates each one stands for
