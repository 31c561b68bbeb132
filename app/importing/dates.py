"""Splits a time as people spell it into its parts, and reads its date."""

from datetime import date

import polars as pl

from app.problem import Problem

# A date is first rewritten with dashes between its parts. %B also takes a month's short name.
PLAIN_FORMATS = (
    *("%Y-%m-%d", "%Y%m%d", "%Y-%B-%d", "%d-%B-%Y", "%B-%d-%Y", "%d%B%Y"),
    *("%d-%B-%y", "%B-%d-%y"),
)
# Which of these a file uses is decided once, from all of its dates.
ORDERS = {
    "day first": ("%d-%m-%Y", "%d-%m-%y"),
    "month first": ("%m-%d-%Y", "%m-%d-%y"),
    "year first": ("%y-%m-%d",),
}
UNORDERED = r"^\d\d?-\d\d?-(\d\d|\d{4})$"
_COMPACT = r"^((?:19|20)\d{6})T?(\d\d)(\d\d)(\d\d)(Z|[+-]\d{4})?$"
_PARTS = (
    r"(?i-u)^(?<date>(?u:.)*?)(?:(?:T|[\s,]+(?:at )?)(?<hour>\d\d?):(?<minute>\d\d)"
    r"(?::(?<second>\d\d(?:[.,]\d+)?))?\s*(?:(?<half>[ap])\.?m\.?)?"
    r"\s*(?<zone>(?:Z|UTC|GMT)?(?:[+-](?:[01]\d:?[0-5]\d|[01]?\d))?)(?<year> \d{4})?)?$"
)


def split(text: pl.Series) -> pl.DataFrame:
    """Gives `date` as text, `clock` in microseconds (null if impossible) and `offset` likewise."""
    spaced = text.str.replace(_COMPACT, "$1 $2:$3:$4$5").str.replace_many(["\u202f", "\xa0"], [" "])
    day = pl.concat_str("date", "year", ignore_nulls=True).str.strip_chars(" .")
    day = day.str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", "")
    day = day.str.replace(r"(\d)(st|nd|rd|th)\b", "$1").str.replace(r"(?i)\bsept\b", "Sep")

    hour, minute = pl.col("hour").cast(pl.Int64), pl.col("minute").cast(pl.Int64)
    afternoon = pl.col("half").str.to_lowercase() == "p"
    hour = pl.when(hour <= 12).then(hour % 12 + 12 * afternoon).fill_null(hour)
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    given = pl.when(hour < 24, minute < 60, second < 61).then(hour * 3600 + minute * 60 + second)
    clock = pl.when(pl.col("hour").is_null()).then(0).otherwise(given)

    digits = pl.col("zone").str.replace_all(r"\D", "").str.zfill(2).str.pad_end(4, "0")
    minutes = digits.cast(pl.Int64) // 100 * 60 + digits.cast(pl.Int64) % 100
    sign = pl.when(pl.col("zone").str.contains("-")).then(-1).otherwise(1)
    return (
        spaced.str.extract_groups(_PARTS)
        .struct.unnest()
        .select(
            date=day.str.replace_all(r"[\s,./-]+", "-"),
            clock=(clock * 1e6).round().cast(pl.Int64),
            offset=pl.when(pl.col("zone") != "").then(sign * minutes * 60_000_000),
        )
    )


def parse(dates: pl.Series, formats: tuple[str, ...]) -> pl.Series:
    readings = [pl.first().str.to_date(spelling, strict=False) for spelling in formats]
    # The parser also takes 24 for a year of four digits.
    plausible = (pl.when(reading.dt.year() > 1900).then(reading) for reading in readings)
    return dates.to_frame().select(pl.coalesce(plausible)).to_series()


def only_order(dates: pl.Series, file: str) -> str:
    """The order that reads the most of a file's dates. Only the user can break a tie."""
    dates = dates.filter(dates.str.contains(UNORDERED)).unique().sort()
    readings = {order: parse(dates, formats) for order, formats in ORDERS.items()}
    # 30/03/24 is not in 2030.
    readings["year first"] = readings["year first"].set(readings["year first"] > date.today(), None)
    best, *others = sorted(readings, key=lambda order: -readings[order].count())
    for other in others:
        differing = dates.filter(readings[best].ne_missing(readings[other]))
        if readings[best].count() == readings[other].count() and len(differing):
            long = len(differing[0].rpartition("-")[2]) == 4
            flags = (ORDERS[order][0 if long else -1].replace("-", "/") for order in (best, other))
            raise Problem(
                f"{file}: dates such as {differing[0].replace('-', '/')} could be {best} or "
                f"{other}. Pass --date-format {' or '.join(flags)}."
            )
    return best
