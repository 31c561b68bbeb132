"""All that training hands to serving: arrays, and nothing else."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from wherenext.recommender.features.affinity import POI_STATS
from wherenext.recommender.features.registry import FEATURES, NEXT_FEATURES, TABLES
from wherenext.recommender.index import Index, build_index
from wherenext.recommender.neighbours import KINDS, LINK_KINDS
from wherenext.recommender.ranker import Ranker, columns_by_name, unbounded
from wherenext.recommender.topk import top_k
from wherenext.recommender.trends import COLUMN, PROBATION_SECONDS, Clock
from wherenext.recommender.types import UnusableModel

# What is learned about a place steers other people's lists only if this many stand behind it.
# With fewer, its neighbours would be one person's other places.
MIN_SUPPORT = 3
_RECENTLY_POPULAR = 32
_RANKERS = {"ranker": FEATURES, "context_ranker": FEATURES, "next_ranker": NEXT_FEATURES}


def _empty_tables() -> dict[str, np.ndarray]:
    return {name: np.zeros((0, len(columns)), np.float32) for name, columns in TABLES.items()}


@dataclass(frozen=True)
class Model:
    """Arrays about places are indexed by key. Places added since training lie past their end."""

    user_keys: np.ndarray  # [users], ascending
    user_vectors: np.ndarray  # [users, dimensions]
    poi_vectors: np.ndarray  # [pois, dimensions], zero below MIN_SUPPORT
    index_bytes: np.ndarray
    # One sparse matrix, whose row `poi * KINDS + kind` lists a place's neighbours of one kind.
    neighbour_starts: np.ndarray
    neighbour_pois: np.ndarray
    neighbour_weights: np.ndarray
    clock: np.ndarray  # the fields of `trends.Clock`
    held_out_users: np.ndarray  # of whom training did not see one place
    # Those that the feature groups declare. One that the data could not fill has no rows.
    tables: Mapping[str, np.ndarray] = field(default_factory=_empty_tables)
    # Missing where there was too little data to fit one.
    ranker: Ranker | None = None
    context_ranker: Ranker | None = None  # for a list with a time or a position
    next_ranker: Ranker | None = None

    def __post_init__(self) -> None:
        # Kernels check no bounds.
        (size, dimensions), links = self.poi_vectors.shape, len(self.neighbour_pois)
        fits = {
            "user_vectors": self.user_vectors.shape == (len(self.user_keys), dimensions),
            "neighbour_starts": len(self.neighbour_starts) == size * KINDS + 1,
            "neighbour_weights": len(self.neighbour_weights) == links,
            "neighbour_pois": self.neighbour_starts[-1:].tolist() == [links]
            and (not links or self.neighbour_pois.max() < size),
            "clock": self.clock.shape == (len(Clock._fields),),
            "group_hours": len(self.tables["group_hours"]) in (0, len(TABLES["hours"])),
        } | {f"of {name}": self.tables[name].shape[1:] == (len(TABLES[name]),) for name in TABLES}
        if misfits := [name for name, fit in fits.items() if not fit]:
            raise UnusableModel(f"its array {misfits[0]} does not fit the others")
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
            clock=np.array(Clock()),
            held_out_users=np.zeros(0, np.int64),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        for name, table in self.tables.items():
            arrays |= {name: table, f"{name}.columns": np.array(TABLES[name])}
        for name in _RANKERS:
            if ranker := getattr(self, name):
                arrays |= {f"{name}.{part}": array for part, array in vars(ranker).items()}
        return arrays

    @classmethod
    def from_arrays(cls, stored: Mapping[str, np.ndarray]) -> "Model":
        """Matches features and columns by name. Raises `UnusableModel` where that fails."""
        arrays = {name: np.asarray(array) for name, array in stored.items()}
        if "traits" in arrays:
            arrays |= _FORMAT_1_NAMES | {"poi_stats": arrays["traits"]}
            arrays |= {"clock": np.array(Clock()), "held_out_users": np.zeros(0, np.int64)}
        if missing := [name for name in _ARRAYS if name not in arrays]:
            raise UnusableModel(f"it has no array {missing[0]}")
        values: dict[str, Any] = {name: arrays[name] for name in _ARRAYS}
        values["tables"] = _empty_tables() | {
            name: columns_by_name(arrays[name], arrays[f"{name}.columns"].tolist(), columns)
            for name, columns in TABLES.items()
            if name in arrays
        }
        for name, features in _RANKERS.items():
            if f"{name}.linear" in arrays:
                parts = (arrays[f"{name}.{part.name}"] for part in fields(Ranker))
                values[name] = Ranker(*parts).aligned(features)
        return cls(**values)

    def is_finite(self) -> bool:
        return all(np.isfinite(a).all() for a in self.to_arrays().values() if a.dtype.kind == "f")

    def upgraded(self, visitors: np.ndarray) -> "Model":
        """Gives a format 1 model its counts, and takes out what it learned from too few people."""
        size = len(self.poi_vectors)
        if len(self.tables["trends"]) or not size:
            return self
        trends = np.zeros((size, len(COLUMN)), np.float32)
        trends[: len(visitors), COLUMN.visitors] = visitors[:size]
        checkins = self.tables["poi_stats"][:, POI_STATS.index("checkins")]
        supported = np.minimum(trends[:, COLUMN.visitors], checkins) >= MIN_SUPPORT
        rows = np.repeat(np.arange(size * KINDS), np.diff(self.neighbour_starts))
        kept = supported[rows // KINDS] & supported[self.neighbour_pois]
        kept |= rows % KINDS == list(LINK_KINDS).index("geo")
        return replace(
            self,
            poi_vectors=self.poi_vectors * supported[:, None],
            neighbour_starts=np.append(0, kept.cumsum())[self.neighbour_starts].astype(np.uint32),
            neighbour_pois=self.neighbour_pois[kept],
            neighbour_weights=self.neighbour_weights[kept],
            clock=np.array(Clock(until=time.time(), probation=PROBATION_SECONDS)),
            tables={**self.tables, "trends": trends},
        )

    @cached_property
    def is_embedded(self) -> np.ndarray:
        """For each place, and lastly false, for the -1 with which the index pads."""
        return np.append(self.poi_vectors.any(axis=1), False)

    @cached_property
    def recently_popular(self) -> np.ndarray:
        recent = self.tables["poi_stats"][:, POI_STATS.index("recent_popularity")]
        return top_k(np.where(recent > 0, recent, -np.inf), _RECENTLY_POPULAR)

    @cached_property
    def index(self) -> Index:
        return Index(self.index_bytes)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.neighbour_starts, self.neighbour_pois, self.neighbour_weights


_ARRAYS = [each.name for each in fields(Model) if each.type is np.ndarray]

# Format 1 stored no names. These are what its positions meant, and must never change.
_STATS_1 = """checkins recent_popularity revisit_rate local_density visitor_radius_km
    visitor_activity embedding_norm""".split()  # noqa: SIM905
_HABITS_1 = """visits visits_this_week visits_this_month hours_since_visit checkins_since_visit
    at_this_hour at_this_hour_lately around_this_hour at_this_hour_of_week after_last_place
    after_last_place_lately after_last_place_and_gap after_last_two_places category_at_this_hour
    category_after_last busy_at_this_hour hours_since_last checkins""".split()  # noqa: SIM905
_FEATURES_1 = [
    *(f"embedding.{name}" for name in ("user", "recent", "latest")),
    *(
        f"neighbours.{kind}_{weighting}"
        for kind in ("covisit", "transition", "geo")
        for weighting in ("all", "frequent", "recent", "latest")
    ),
    *("distance.nearest", "distance.last"),
    *(f"distance.{by}_{m}m" for m in (100, 700, 5000, 40_000) for by in ("frequent", "recent")),
    *("category.all", "category.recent", "region.all", "region.recent"),
    *(f"poi.{name}" for name in ("visitors", *_STATS_1)),
]
_FORMAT_1_NAMES = {
    "poi_stats.columns": np.array(_STATS_1),
    "hours.columns": np.array(
        [f"{days}_{h}" for days in ("weekday", "weekend") for h in range(24)]
    ),
    "ranker.bounds": unbounded(len(_FEATURES_1)),
    "next_ranker.bounds": unbounded(len(_FEATURES_1) + len(_HABITS_1)),
    "ranker.features": np.array(_FEATURES_1),
    "next_ranker.features": np.array(_FEATURES_1 + [f"habits.{name}" for name in _HABITS_1]),
}
