"""How a group of features is declared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.neighbours import NeighbourMatrix
from wherenext.recommender.profile import UserProfile
from wherenext.recommender.trends import Trends
from wherenext.recommender.types import Reason


class Inputs(NamedTuple):
    """What features are computed from."""

    profile: UserProfile
    pois: np.ndarray  # the candidates
    links: NeighbourMatrix  # from the profile's places to the candidates
    point: np.ndarray  # the position; NaN without one
    at: float  # likewise
    catalogue: Catalogue
    poi_vectors: np.ndarray
    tables: Mapping[str, np.ndarray]
    trends: Trends
    scratch: np.ndarray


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
    # The tables that it reads from the model, with their columns' names.
    tables: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
