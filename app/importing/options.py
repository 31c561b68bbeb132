"""What the flags of `wherenext import` say."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from wherenext.app.importing.schema import EVENT_WORDS, FIELDS, LAYOUTS
from wherenext.app.problem import Problem
from wherenext.recommender.policy import Policy


@dataclass(frozen=True)
class ImportOptions:
    layouts: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # each "field=column", or several with commas between
    kinds: tuple[str, ...] = ()  # likewise "word=kind"
    user: str | None = None
    bbox: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    public: bool = False
    dry_run: bool = False
    # Where bad rows go. Without it, the first one stops the import.
    invalid_rows: Path | None = None
    policy: Policy = dataclasses.field(default_factory=Policy)

    @classmethod
    def from_flags(cls, flags: dict[str, Any], policy: Policy) -> "ImportOptions":
        """Takes those of a command's parsed flags that are options."""
        names = flags.keys() & {each.name for each in dataclasses.fields(cls)}
        given = {name: flags[name] for name in names if flags[name]}
        return cls(layouts=tuple(flags["layout"] or ()), policy=policy, **given)

    def __post_init__(self) -> None:
        for layout in self.layouts:
            if layout not in LAYOUTS:
                raise Problem(f"--layout {layout} is not one of {', '.join(LAYOUTS)}.")
        for field, _ in self.chosen_columns:
            if field not in FIELDS:
                raise Problem(
                    f"--columns takes FIELD=COLUMN, and {field!r} is not one of the fields "
                    f"{', '.join(FIELDS)}."
                )
        for _, kind in _pairs(self.kinds):
            if kind and kind not in (kinds := dict.fromkeys(EVENT_WORDS.values())):
                raise Problem(
                    f"--kinds takes WORD=KIND, and {kind!r} is not one of {', '.join(kinds)}."
                )
        if self.bbox:
            self.inside()
        try:
            pl.select(pl.datetime(2000, 1, 1).dt.replace_time_zone(self.timezone))
        except pl.exceptions.PolarsError:
            raise Problem(f"--timezone {self.timezone} is not a name like Europe/Paris.") from None
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise Problem(f"--encoding {self.encoding} is not known. Try cp1252.") from None

    @property
    def chosen_columns(self) -> list[tuple[str, str]]:
        """An empty column says that the file lacks the field."""
        return _pairs(self.columns)

    @property
    def event_words(self) -> dict[str, str]:
        """An empty kind leaves the word's rows out."""
        return EVENT_WORDS | {re.sub(r"[\W_]", "", w.lower()): k for w, k in _pairs(self.kinds)}

    def inside(self) -> pl.Expr:
        """Whether `lat` and `lon` are in the box, which may cross the date line."""
        try:
            west, south, east, north = map(float, (self.bbox or "").split(","))
            if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180):
                raise ValueError
        except ValueError:
            raise Problem("--bbox is WEST,SOUTH,EAST,NORTH, such as -3.3,55.9,-3.1,56.") from None
        lon = pl.col("lon")
        across = lon.is_between(west, east) if west < east else ~lon.is_between(east, west, "none")
        return (across & pl.col("lat").is_between(south, north)).fill_null(False)


def _pairs(flags: tuple[str, ...]) -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for flag in flags for pair in flag.split(","))
    return [(name.strip(), value.strip()) for name, _, value in pairs]


DEFAULTS = ImportOptions()
