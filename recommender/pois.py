"""Places as they enter the catalogue and training, and the rules on who may be shown them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np


def normalize_label(text: str) -> str:
    """A spelling that ignores letter case, and whether an accent is a character of its own."""
    # Turkish pairs İ with i and I with ı, so all four must be one letter.
    return normalize("NFC", text.casefold().replace("i\u0307", "i").replace("ı", "i"))


HOME_CATEGORIES = (
    "Home (private)",
    "Home",
    "Private home",
    "Private residence",
    "Residence",
    "Residential Building",
    "Residential Building (Apartment / Condo)",
    "Apartment or Condo",
)
# A provisional place could be someone's home, until this many people have been there.
VISITORS_TO_GO_PUBLIC = 3


@dataclass(frozen=True)
class Policy:
    """Categories match in any letter case."""

    # Reach only the people who have visited them.
    private_categories: tuple[str, ...] = HOME_CATEGORIES
    # Left out unless asked for by name, or already visited.
    unlisted_categories: tuple[str, ...] = ()

    def is_private(self, category: str | None) -> bool:
        return normalize_label(category or "") in map(normalize_label, self.private_categories)

    def is_unlisted(self, category: str | None) -> bool:
        return normalize_label(category or "") in map(normalize_label, self.unlisted_categories)


def is_held_back(provisional: Any, visitors: Any) -> Any:
    """For numbers, arrays and SQL columns alike. `provisional` excludes places declared public."""
    return provisional & (visitors < VISITORS_TO_GO_PUBLIC)


class PoiRow(NamedTuple):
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
class PoiTable:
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
    def from_rows(cls, rows: Iterable[Sequence]) -> "PoiTable":
        """Each row has the fields of `PoiRow`, in order."""
        columns = list(zip(*rows, strict=True)) or [()] * len(PoiRow._fields)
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
