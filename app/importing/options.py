"""What the flags of `wherenext import` say."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from wherenext.app.importing.schema import FIELDS, LAYOUTS
from wherenext.app.problem import Problem
from wherenext.recommender.policy import Policy


@dataclass(frozen=True)
class ImportOptions:
    layouts: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # each "field=column", or several with commas between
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
        choices = (choice.partition("=") for flag in self.columns for choice in flag.split(","))
        return [(field.strip(), column.strip()) for field, _, column in choices]


DEFAULTS = ImportOptions()
