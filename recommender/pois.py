"""Places as they enter the catalogue and training."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from unicodedata import normalize

import numpy as np


def normalize_label(text: str) -> str:
    """A spelling that ignores letter case, and whether an accent is a character of its own."""
    # Turkish pairs İ with i and I with ı, so all four must be one letter.
    return normalize("NFC", text.casefold().replace("i\u0307", "i").replace("ı", "i"))


class PoiRow(NamedTuple):
    key: int
    lat: float | None = None
    lon: float | None = None
    category: str | None = None
    region: str | None = None
    hidden: bool = False  # or deleted, or closed for good: in no list at all
    private: bool | None = None  # None where the operator has not said
    provisional: bool = False  # created by a check-in, or imported with no category
    visitors: int = 0
    checkins: int = 0
    name: str | None = None
    categories: Sequence[str] | None = None  # beside `category`
    tags: Sequence[str] | None = None
    chain: str | None = None
    price: int | None = None
    opening_hours: str | None = None
    ends_at: datetime | None = None


_NUMBERS = {"key": np.int32, "lat": float, "lon": float, "visitors": np.int32, "checkins": np.int64}


@dataclass(frozen=True)
class PoiTable:
    """The fields of `PoiRow` as columns.

    A place's key is its row in every array of a model and a catalogue, and is never reused.
    """

    key: np.ndarray
    lat: np.ndarray  # NaN where unknown
    lon: np.ndarray
    category: Sequence[str | None]
    region: Sequence[str | None]
    hidden: Sequence[bool]
    private: Sequence[bool | None]
    provisional: Sequence[bool]
    visitors: np.ndarray
    checkins: np.ndarray
    name: Sequence[str | None]
    categories: Sequence[Sequence[str] | None]
    tags: Sequence[Sequence[str] | None]
    chain: Sequence[str | None]
    price: Sequence[int | None]
    opening_hours: Sequence[str | None]
    ends_at: Sequence[datetime | None]

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence]) -> "PoiTable":
        """Each row starts with the fields of `PoiRow`, in order."""
        cells = list(zip(*rows, strict=True)) or [()] * len(PoiRow._fields)
        columns: dict = dict(zip(PoiRow._fields, cells, strict=False))
        for name, dtype in _NUMBERS.items():
            columns[name] = np.array(columns[name], dtype)
        return cls(**columns)

    def take(self, rows: np.ndarray) -> "PoiTable":
        taken: dict = {
            name: column[rows] if name in _NUMBERS else [column[row] for row in rows.tolist()]
            for name, column in vars(self).items()
        }
        return PoiTable(**taken)

    def __len__(self) -> int:
        return len(self.key)
