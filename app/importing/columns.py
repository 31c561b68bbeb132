"""Decides which columns hold each field, or says which flag would decide it."""

import re

from polars import Expr

from wherenext.app.importing.options import ImportOptions
from wherenext.app.importing.schema import CHECKINS, EVENT_WORDS, PAIRS, POIS, SHAPES
from wherenext.app.importing.sniff import Table
from wherenext.app.problem import Problem

# What a column that holds a time might be called, and what its cells look like.
_TIME = r"\b(year|day|hour)$|date|time(?!.?zone)", SHAPES["timestamp"] + r"|\w+ \w+,? (19|20)\d\d"
_TIME_BESIDE_A_DATE = r"^hour", r"\d\d?:\d\d.*"
_ZONE = r"time.?zone|^tz|utc.?offset"
_PAIR = r".*?-?\d+\.\d+[,; ]+-?\d+\.\d+\W*"


def match_columns(table: Table, options: ImportOptions) -> dict[str, list[int]]:
    """By --columns, then as the file's source declares, then by name."""
    chosen, source = _chosen(table, options), table.source
    columns = {field: [column] for field, column in chosen.items() if column is not None}
    for field, text in declared(table, options).items():
        columns[field] = sorted(table.columns_in(text).values())
    settled = {*chosen, *source.ignored}
    for field in table.records.fields:
        if field in settled or field in columns or (field == "geometry" and "lat" in columns):
            continue
        taken = {column for found in columns.values() for column in found}
        free = ["" if i in taken else name for i, name in enumerate(table.header)]
        found = table.records.candidates(field, free)
        if field == "kind":
            found = found or [i for i, name in enumerate(free) if _holds_events(table, i, name)]
        if len(found) > 1:
            names = " or ".join(repr(table.header[column]) for column in found)
            raise Problem(
                f"{table.path}: {field} could be {names}. Choose with --columns {field}=COLUMN, "
                f"by name or number, or leave it out with --columns {field}=."
            )
        if found:
            columns[field] = found
    _require(table, columns, options)
    if table.records is CHECKINS and "name" in columns.keys() - chosen.keys():
        name = table.header[columns["name"][0]]
        placed = not columns.keys().isdisjoint(["lat", "category", "categories", *PAIRS])
        if name.lower() == "name" and not placed:
            raise Problem(
                f"{table.path}: is {name!r} the place's name, or the user's? Pass --columns "
                f"name={name} if it is the place's, and --columns name= if not."
            )
    if not source.name:
        _notice_unused(table, columns, settled | columns.keys())
    return columns


def declared(table: Table, options: ImportOptions) -> dict[str, Expr]:
    """The fields that are made as the file's source declares."""
    chosen, fields = _chosen(table, options), table.source.fields.items()
    return {field: text for field, text in fields if field not in chosen and table.columns_in(text)}


def _holds_events(table: Table, column: int, name: str) -> bool:
    """A column such as `type` may as well hold categories, so its words decide."""
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in table.sample(column)]
    known = sum(word in EVENT_WORDS for word in words)
    return bool(name) and known > (0 if re.search("(?i)type|event", name) else 0.9 * len(words))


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


def check_no_zone_column(table: Table, columns: dict[str, list[int]]) -> None:
    """Times without a zone are UTC, unless the file hints otherwise."""
    times = [table.header[i] for field in ("date", "timestamp") for i in columns.get(field, ())]
    zones = [name for name in table.header if re.search(_ZONE, name, re.IGNORECASE)]
    hints = zones + [name for name in times if re.search(r"(?i:local)|\([A-Z]+T\)", name)]
    if hints and not table.source.utc and not re.search("(?i)utc|gmt", "".join(times)):
        raise Problem(
            f"{table.path}: the times name no zone, and the column {hints[0]!r} suggests that "
            "they are not UTC. Pass --timezone, with UTC or a name such as Europe/Paris."
        )


def _require(table: Table, columns: dict[str, list[int]], options: ImportOptions) -> None:
    needed = list(table.records.required)
    if options.user and "user_id" in needed:
        needed.remove("user_id")
        if "user_id" in columns:
            raise Problem(f"{table.path} names its users. Drop --user, or add --columns user_id=.")
    if "lat" in columns or "lon" in columns:
        needed += ["lat", "lon"]
    for field in (field for field in needed if field not in columns):
        others = ". Or pass --user ID for one person's check-ins, or --pois for a file of places"
        raise Problem(
            f"{table.path}: no record has a {field}. The columns are "
            f"{str(table.header)[:500]}. Name it with --columns {field}=COLUMN"
            f"{others if field == 'user_id' else ''}."
        )


def _notice_unused(table: Table, columns: dict[str, list[int]], settled: set[str]) -> None:
    """Times, positions and categories under an unknown name would be lost without a word."""
    for column, name in table.unused(columns).items():
        if not (cells := table.sample(column)):
            continue
        names, shape = _TIME_BESIDE_A_DATE if "date" in columns else _TIME
        is_time = re.search(names, name, re.IGNORECASE) or _most(shape, cells)
        is_category = re.search("(?i)categor(?!.*(id|code)s?(:.*)?$)", name)
        label = name or str(column + 1)
        if table.records is CHECKINS and "timestamp" not in settled and is_time:
            field, meaning = "timestamp", "the time of each check-in"
        elif settled.isdisjoint(["category", "categories"]) and is_category:
            field, meaning = "categories", "the categories of each place"
        elif settled.isdisjoint(["lat", *PAIRS]) and _most(_PAIR, cells):
            raise Problem(
                f"{table.path}: which comes first in {label!r}, latitude or longitude? Pass "
                f"--columns 'lat_lon={label}' or 'lon_lat={label}', or lat_lon= to leave it out."
            )
        else:
            continue
        raise Problem(
            f"{table.path}: is {label!r} {meaning}? Pass --columns '{field}={label}' if so, "
            f"and --columns {field}= if not."
        )


def _most(pattern: str, cells: list[str]) -> bool:
    return sum(bool(re.fullmatch(pattern, cell[:100])) for cell in cells) > len(cells) / 2
