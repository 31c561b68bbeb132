"""Says what is wrong with each bad row."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime

import polars as pl

from wherenext.app.fields import EARLIEST_TIME, MAX_TIME_AHEAD
from wherenext.app.importing.cells import TIME
from wherenext.app.importing.schema import FIELDS, POIS, RecordType

Check = tuple[pl.Expr, pl.Expr]  # whether a row is wrong, and the words that say so
_SWAPPED = "is beyond a pole. If lat and lon are swapped, pass --columns lat=COLUMN,lon=COLUMN"
_FLOAT = "is a decimal number, as pandas writes ids once one is missing: save them as text"


def text_of(field: str) -> pl.Expr:
    """A row holds each field twice: as its value, and as this."""
    return pl.col(f"{field} text")


def good_and_bad(rows: pl.DataFrame, checks: list[Check]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The bad rows have their `line`, their first `error`, and all their cells as `row`."""
    wrong = pl.any_horizontal(pl.col("error").is_not_null(), *(wrong for wrong, _ in checks))
    is_bad = rows.lazy().select(wrong.fill_null(False)).collect().to_series()
    error = pl.coalesce("error", *(pl.when(wrong).then(words) for wrong, words in checks))
    row = pl.concat_str(pl.col(r"^\d+$").fill_null(""), separator=",").str.strip_chars_end(",")
    return rows.filter(~is_bad), rows.filter(is_bad).select("line", error=error, row=row)


def value_checks(records: RecordType, fields: Collection[str]) -> Iterator[Check]:
    for field in (field for field in fields if field in (*records.required, "kind")):
        yield text_of(field).is_null(), pl.lit(f"{field} is empty")
    for field in fields:
        if error := FIELDS[field].type.error:
            yield _cell(field, pl.col(field).is_null(), error)
        if FIELDS[field].type is TIME:
            yield _cell(field, pl.col(field) < EARLIEST_TIME.timestamp() * 1e6, "is before 1970")
    if "timestamp" in fields:
        uncounted = text_of("visits").is_null() if "visits" in fields else True
        yield text_of("timestamp").is_null() & uncounted, pl.lit("timestamp is empty")
        latest = (datetime.now(UTC) + MAX_TIME_AHEAD).timestamp() * 1e6
        yield _cell("timestamp", pl.col("timestamp") > latest, "is in the future")
    if "lat" in fields:
        yield _cell("lat", pl.col("lat").abs() > 90, _SWAPPED)
        half = pl.col("lat").is_null() != pl.col("lon").is_null()
        yield half, pl.lit("it has only one of lat and lon")


def damage_checks(records: RecordType, fields: Collection[str]) -> Iterator[Check]:
    """For what is valid as it stands, but was most likely spoilt by the program that saved it."""
    for field in (field for field in ("poi_id", "user_id") if field in fields):
        text = pl.col(field).str
        rounded = text.contains(r"^\d[.,]\d+E\+\d\d$")
        yield _cell(field, rounded, "has lost digits to a spreadsheet: keep the ids as text")
        # Beside 1.1, the id 1.0 is meant.
        dotted = pl.col(field).filter(text.contains(".", literal=True))
        floats = dotted.str.contains(r"^\d+\.0$").all()
        yield _cell(field, text.ends_with(".0") & floats, _FLOAT)
    if "name" in fields:
        nested = pl.col("name").str.contains(r"^\{'\w+': ")
        yield _cell("name", nested, "is a nested value: save the file as Parquet")
    if records is POIS:
        # Any text is a valid id, so a line below the table would become a place.
        text, others = pl.col("poi_id").str, [field for field in fields if field != "poi_id"]
        unnamed = pl.col("name").is_null() if "name" in others else True
        alone = pl.all_horizontal(bool(others), *(text_of(field).is_null() for field in others))
        total = text.contains(r"(?i)^(grand |sub)?totals?:?$") & unnamed
        note = text.contains(r"\s|^\W+$") & alone
        yield _cell("poi_id", total | note, "looks like a total or a note, not a place")


def _cell(field: str, wrong: pl.Expr, reason: str) -> Check:
    words = f"{field} '" + text_of(field).str.head(60) + f"' {reason}"
    return wrong & text_of(field).is_not_null(), words
