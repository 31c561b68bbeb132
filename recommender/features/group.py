"""How a group of features is declared."""

from collections import namedtuple
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.neighbours import NeighbourMatrix
from wherenext.recommender.profile import UserProfile
from wherenext.recommender.types import Reason


class Inputs(NamedTuple):
    """What features are computed from."""

    profile: UserProfile
    pois: np.ndarray  # the candidates
    links: NeighbourMatrix  # from the profile's places to the candidates
    catalogue: Catalogue
    poi_vectors: np.ndarray
    tables: Mapping[str, np.ndarray]
    scratch: np.ndarray
    at: float | None


@dataclass(frozen=True)
class FeatureGroup:
    name: str
    features: tuple[str, ...]
    # Fills [features, candidates], which starts at zero.
    compute: Callable[[np.ndarray, Inputs], None]
    # The ranker sees log(floor + value). With no floor, it sees the value.
    floor: float | None = None
    # The reason that a feature can be given as, by the start of its name.
    reasons: Mapping[str, Reason] = field(default_factory=dict)
    # The [pois, columns] tables that it reads from the model, with their columns' names.
    tables: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Whether it needs training to have seen the candidate.
    learned: bool = False


def numbered(*names: str) -> Any:
    """A named tuple of 0, 1, 2, ..., by which a kernel names its rows."""
    return namedtuple("Numbered", names)(*range(len(names)))
