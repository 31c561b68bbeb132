"""Places as columns, the form in which they enter the catalogue and training."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Place(NamedTuple):
    key: int
    lat: float | None = None
    lon: float | None = None
    category: str | None = None
    region: str | None = None
    hidden: bool = False  # or deleted: in no list at all
    private: bool | None = None  # None where the operator has not said
    provisional: bool = False  # created by a check-in, or imported with no category
    visitors: int = 0


@dataclass(frozen=True)
class Places:
    """A place's key is its row in every array of a model and a catalogue, and is never reused."""

    key: np.ndarray
    lat: np.ndarray  # NaN where unknown
    lon: np.ndarray
    category: Sequence[str | None]
    region: Sequence[str | None]
    hidden: np.ndarray
    private: np.ndarray
    provisional: np.ndarray  # and not declared public
    visitors: np.ndarray

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence]) -> "Places":
        """Each row has the fields of `Place`, in order."""
        return cls.from_columns(*(list(zip(*rows, strict=True)) or [()] * len(Place._fields)))

    @classmethod
    def from_columns(cls, *columns: Any) -> "Places":
        key, lat, lon, category, region, hidden, private, provisional, visitors = columns
        undeclared = np.array([flag is None for flag in private], dtype=bool)
        return cls(
            key=np.array(key, dtype=np.int32),
            lat=np.array(lat, dtype=np.float64),
            lon=np.array(lon, dtype=np.float64),
            category=category,
            region=region,
            hidden=np.array(hidden, dtype=bool),
            private=np.array(private, dtype=bool),
            provisional=np.array(provisional, dtype=bool) & undeclared,
            visitors=np.array(visitors, dtype=np.int32),
        )

    def __len__(self) -> int:
        return len(self.key)
