"""All that training hands to serving: arrays, and nothing else."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from recommender.index import Index, build_index
from recommender.ranker import Ranker

# Each place has a short list of neighbours of each kind.
NEIGHBOURS = ("together", "transition", "near")
TRAITS = ("checkins", "lately", "loyalty", "crowd", "reach", "visitor_activity", "norm")
_RANKERS = ("ranker", "next_ranker")


@dataclass(frozen=True)
class Model:
    """Arrays about places are indexed by key. Places added since training lie past their end."""

    user_keys: np.ndarray  # [users], ascending
    user_vectors: np.ndarray  # [users, dimensions]
    poi_vectors: np.ndarray  # [pois, dimensions], zero where training saw no visit
    index_bytes: np.ndarray
    # One sparse matrix, whose row `poi * len(NEIGHBOURS) + kind` lists the best neighbours first.
    neighbour_starts: np.ndarray
    neighbour_pois: np.ndarray
    neighbour_weights: np.ndarray
    traits: np.ndarray  # [pois, TRAITS]
    trending: np.ndarray  # the few places with the most new visitors lately
    hours: np.ndarray  # [pois, 48]: the share of visits in each hour of a weekday and a weekend
    # Missing where there was too little data to fit one.
    ranker: Ranker | None = None
    next_ranker: Ranker | None = None

    def __post_init__(self) -> None:
        # As when mapped from a file, so that each kernel is compiled for one type only.
        for array in self.to_arrays().values():
            array.flags.writeable = False

    @classmethod
    def blank(cls) -> "Model":
        """Knows no user and no place."""
        vectors = np.zeros((0, 8), np.float32)
        return cls(
            user_keys=np.zeros(0, np.int64),
            user_vectors=vectors,
            poi_vectors=vectors,
            index_bytes=build_index(vectors, vectors),
            neighbour_starts=np.zeros(1, np.uint32),
            neighbour_pois=np.zeros(0, np.uint32),
            neighbour_weights=np.zeros(0, np.float32),
            traits=np.zeros((0, len(TRAITS)), np.float32),
            trending=np.zeros(0, np.int64),
            hours=np.zeros((0, 48), np.float32),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in _RANKERS}
        for name in _RANKERS:
            if ranker := getattr(self, name):
                arrays |= {f"{name}.{part}": array for part, array in vars(ranker).items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Model":
        values: dict = {name: np.asarray(array) for name, array in arrays.items()}
        for name in _RANKERS:
            if f"{name}.linear" in values:
                values[name] = Ranker(*(values.pop(f"{name}.{f.name}") for f in fields(Ranker)))
        return cls(**values)

    def is_finite(self) -> bool:
        return all(np.isfinite(array).all() for array in self.to_arrays().values())

    @cached_property
    def index(self) -> Index:
        return Index(self.index_bytes)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.neighbour_starts, self.neighbour_pois, self.neighbour_weights
