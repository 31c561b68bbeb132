"""The value that each field's text stands for, and each reason to refuse a row."""

from collections.abc import Collection
from datetime import UTC, datetime

import polars as pl

from app.database.tables import NO_TIME
from app.importing.fields import FLAGS, POIS, Content
from app.limits import EARLIEST_TIME, MAX_ID_LENGTH, MAX_TEXT_LENGTH, MAX_TIME_AHEAD

MAX_VISITS = 1_000_000
# Stands in a reason for the cell's text, which is filled in only for the few bad rows.
TEXT = " {}"
_LENGTHS = {
    **dict.fromkeys(["user_id", "poi_id", "checkin_id", "request_id"], MAX_ID_LENGTH),
    **dict.fromkeys(["name", "category", "region"], MAX_TEXT_LENGTH),
}
_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
_NOT_A_TIME = (
    "is not a time. If it is one, pass --date-format with its pattern (such as "
    "'%d.%m.%Y %H:%M'), or unix or excel for a number"
)
_SWAPPED = "is beyond a pole. If lat and lon are swapped, pass --columns lat=COLUMN,lon=COLUMN"


class Rules:
    """For rows with a text column for each of `fields`, and `time` beside `timestamp`."""

    def __init__(self, content: Content, fields: Collection[str], *, exported: bool) -> None:
        self.values: dict[str, pl.Expr] = {}
        self.faults: list[pl.Expr] = []
        for field in content.required:
            self._refuse_row(pl.col(field).is_null(), f"{field} is empty")
        for field in (field for field in _LENGTHS if field in fields):
            text, most = pl.col(field).str, _LENGTHS[field]
            self._refuse(field, text.len_chars() > most, f"is over {most} characters long")
            self._refuse(field, text.contains("\0", literal=True), "holds a NUL character")
        for field in () if exported else [f for f in content.required if f.endswith("_id")]:
            rounded = pl.col(field).str.contains(r"^\d[.,]\d+E\+\d\d$")
            self._refuse(field, rounded, "has lost digits to a spreadsheet: keep the ids as text")
        if content is POIS and not exported:
            self._footer(fields)
        if "timestamp" in fields:
            self._time(counted="visits" in fields)
        if "visits" in fields:
            self._visits()
        if "lat" in fields:
            self._position(keep_zero=exported)
        for flag in (flag for flag in FLAGS if flag in fields):
            self.values[flag] = pl.col(flag).str.to_lowercase().replace_strict(_TRUTH, default=None)
            self._refuse(flag, self.values[flag].is_null(), "is not true or false")
        if "kind" in fields:
            known = pl.col("kind").is_in(["click", "dismiss"])
            self._refuse("kind", ~known, "is not click or dismiss")

    def _footer(self, fields: Collection[str]) -> None:
        """Any text is a valid id, so a line below the table would become a place."""
        text, others = pl.col("poi_id").str, [field for field in fields if field != "poi_id"]
        unnamed = pl.col("name").is_null() if "name" in fields else True
        alone = pl.all_horizontal(bool(others), *(pl.col(field).is_null() for field in others))
        total = text.contains(r"(?i)^(grand |sub)?totals?:?$") & unnamed
        note = text.contains(r"\s|^\W+$") & alone
        self._refuse("poi_id", total | note, "looks like a total or a note, not a place")

    def _time(self, *, counted: bool) -> None:
        time, latest = pl.col("time"), datetime.now(UTC) + MAX_TIME_AHEAD
        uncounted = pl.col("visits").is_null() if counted else True
        self._refuse_row(pl.col("timestamp").is_null() & uncounted, "timestamp is empty")
        self._refuse("timestamp", time.is_null(), _NOT_A_TIME)
        self._refuse("timestamp", time < EARLIEST_TIME.timestamp() * 1e6, "is before 1970")
        self._refuse("timestamp", time > latest.timestamp() * 1e6, "is in the future")
        self.values["time"] = time.fill_null(NO_TIME)

    def _visits(self) -> None:
        visits = _number("visits")
        # 1.200 and 1,000 may or may not be thousands.
        whole = (visits % 1 == 0) & ~pl.col("visits").str.contains(r"[.,]\d{3}$")
        good = (whole & visits.is_between(1, MAX_VISITS)).fill_null(False)
        self._refuse("visits", ~good, f"is not a plain whole number from 1 to {MAX_VISITS}")
        self.values["visits"] = visits.cast(pl.Int32, strict=False).fill_null(1)

    def _position(self, *, keep_zero: bool) -> None:
        lat, lon = _number("lat"), _number("lon")
        for field, degrees in ("lat", lat), ("lon", lon):
            good = degrees.is_between(-180, 180).fill_null(False)
            self._refuse(field, ~good, "is not a number of degrees")
            # 0,0 is open sea, and what many systems write for "unknown".
            self.values[field] = pl.when((lat != 0) | (lon != 0) | keep_zero).then(degrees)
        self._refuse("lat", lat.abs() > 90, _SWAPPED)
        half = pl.col("lat").is_null() != pl.col("lon").is_null()
        self._refuse_row(half, "it has only one of lat and lon")

    def _refuse(self, field: str, wrong: pl.Expr, reason: str) -> None:
        self._refuse_row(wrong & pl.col(field).is_not_null(), f"{field}{TEXT} {reason}")

    def _refuse_row(self, wrong: pl.Expr, reason: str) -> None:
        self.faults.append(pl.when(wrong).then(pl.lit(reason)))


def _number(field: str) -> pl.Expr:
    return pl.col(field).str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
