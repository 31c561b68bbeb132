"""Decides which column holds each field, or says which flag would decide it."""

import re

from wherenext.app.importing.options import ImportOptions
from wherenext.app.importing.schema import CHECKINS, PAIRS, POIS, SHAPES
from wherenext.app.importing.sniff import Table
from wherenext.app.problem import Problem

# What a column that holds a time might be called, and what its cells look like.
_TIME = r"\b(year|day|hour)$|date|time(?!.?zone)", SHAPES["timestamp"] + r"|\w+ \w+,? (19|20)\d\d"
_TIME_BESIDE_A_DATE = r"^hour", r"\d\d?:\d\d.*"
_ZONE = r"time.?zone|^tz|utc.?offset"
_PAIR = r".*?-?\d+\.\d+[,; ]+-?\d+\.\d+\W*"


def match_columns(table: Table, options: ImportOptions) -> dict[str, int]:
    chosen = _chosen(table, options)
    columns = {field: column for field, column in chosen.items() if column is not None}
    for field in table.records.fields:
        if field in chosen:
            continue
        taken = columns.values()
        free = ["" if i in taken else name for i, name in enumerate(table.header)]
        found = table.records.candidates(field, free)
        if len(found) > 1:
            names = " or ".join(repr(table.header[column]) for column in found)
            raise Problem(
                f"{table.path}: {field} could be {names}. Choose with --columns {field}=COLUMN, "
                f"by name or number, or leave it out with --columns {field}=."
            )
        if found:
            columns[field] = found[0]
    _require(table, columns)
    if table.records is CHECKINS and "name" in columns.keys() - chosen.keys():
        name = table.header[columns["name"]]
        if name.lower() == "name" and columns.keys().isdisjoint(["lat", "category", *PAIRS]):
            raise Problem(
                f"{table.path}: is {name!r} the place's name, or the user's? Pass --columns "
                f"name={name} if it is the place's, and --columns name= if not."
            )
    _notice_unused(table, columns, settled={*chosen, *columns})
    return columns


def _chosen(table: Table, options: ImportOptions) -> dict[str, int | None]:
    """A name counts in each file that has it. Beside `user_id`, numbers are of the check-ins."""
    choices = options.chosen_columns
    names = {name.casefold(): column for column, name in enumerate(table.header)}
    if table.records is not POIS or "user_id" not in dict(choices):
        names = {str(column + 1): column for column in range(len(table.header))} | names
    return {
        field: names[name.casefold()] if name else None
        for field, name in choices
        if field in table.records.fields and (not name or name.casefold() in names)
    }


def check_choices_used(tables: list[Table], options: ImportOptions) -> None:
    for field, name in options.chosen_columns:
        alone = ImportOptions(columns=(f"{field}={name}",))
        if not any(field in _chosen(table, alone) for table in tables):
            raise Problem(f"--columns {field}={name}: no file has such a column.")


def check_no_zone_column(table: Table, columns: dict[str, int]) -> None:
    """Times without a zone are UTC, unless the file hints otherwise."""
    times = [table.header[columns[field]] for field in ("date", "timestamp") if field in columns]
    zones = [name for name in table.header if re.search(_ZONE, name, re.IGNORECASE)]
    hints = zones + [name for name in times if re.search(r"(?i:local)|\([A-Z]+T\)", name)]
    if hints and not re.search("(?i)utc|gmt", "".join(times)):
        raise Problem(
            f"{table.path}: the times name no zone, and the column {hints[0]!r} suggests that "
            "they are not UTC. Pass --timezone, with UTC or a name such as Europe/Paris."
        )


def _require(table: Table, columns: dict[str, int]) -> None:
    needed = list(table.records.required)
    if "lat" in columns or "lon" in columns:
        needed += ["lat", "lon"]
    for field in needed:
        if field not in columns:
            hint = ", or put a file of places after --pois" if field == "user_id" else ""
            raise Problem(
                f"{table.path} has no {field} among its columns {str(table.header)[:300]}. "
                f"Name it with --columns {field}=COLUMN{hint}."
            )


def _notice_unused(table: Table, columns: dict[str, int], settled: set[str]) -> None:
    """Times and positions under an unknown name would otherwise be lost without a word."""
    for column, name in enumerate(table.header):
        cells = [row[column] for row in table.sample if column < len(row) and row[column]]
        if column in columns.values() or not cells:
            continue
        names, shape = _TIME_BESIDE_A_DATE if "date" in columns else _TIME
        is_time = re.search(names, name, re.IGNORECASE) or _most(shape, cells)
        label = name or str(column + 1)
        if table.records is CHECKINS and "timestamp" not in settled and is_time:
            raise Problem(
                f"{table.path}: is {label!r} the time of each check-in? Pass --columns "
                f"'timestamp={label}' if so, and --columns timestamp= if not."
            )
        if settled.isdisjoint(["lat", *PAIRS]) and _most(_PAIR, cells):
            raise Problem(
                f"{table.path}: which comes first in {label!r}, latitude or longitude? Pass "
                f"--columns 'lat_lon={label}' or 'lon_lat={label}', or lat_lon= to leave it out."
            )


def _most(pattern: str, cells: list[str]) -> bool:
    return sum(bool(re.fullmatch(pattern, cell[:100])) for cell in cells) > len(cells) / 2
