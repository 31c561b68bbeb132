"""Reads times, in any of their usual spellings, as Unix microseconds."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

import polars as pl

from app.importing.options import ImportOptions
from app.problem import Problem

_ISO = ("%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f")
_DATES = (
    *("%Y-%m-%d", "%Y%m%d", "%d-%B-%Y", "%B-%d-%Y", "%Y-%B-%d", "%d%B%Y"),
    *("%d-%B-%y", "%B-%d-%y"),
)
# Which of these a file uses is decided once, from all of its dates.
_ORDERS = {
    "day first": ("%d-%m-%Y", "%d-%m-%y"),
    "month first": ("%m-%d-%Y", "%m-%d-%y"),
    "year first": ("%y-%m-%d",),
}
_UNORDERED = r"^\d\d?-\d\d?-(\d\d|\d{4})$"
_PARTS = (
    r"(?i)^(?<date>.*?)(?:(?:T|[\s,]+(?:at )?)(?<hour>\d\d?):(?<minute>\d\d)"
    r"(?::(?<second>\d\d(?:[.,]\d+)?))?\s*(?:(?<half>[ap])\.?m\.?)?"
    r"\s*(?<zone>(?:Z|UTC|GMT)?(?:[+-]\d\d(?::?\d\d)?)?)(?<year> \d{4})?)?$"
)
_COMPACT = r"^((?:19|20)\d{6})T?(\d\d)(\d\d)(\d\d)(Z|[+-]\d{4})?$"
# A smaller number is more likely a date's digits, a count or a spreadsheet's day than 1970-73.
_LEAST_UNIX_SECONDS = 1e8
_SPREADSHEET_EPOCH = 25569


class TimeReader:
    def __init__(
        self, name: str, options: ImportOptions, whole_file: Callable[[], Iterable[pl.Series]]
    ) -> None:
        self.name, self.options, self.whole_file = name, options, whole_file
        self.remarks: set[str] = set()

    def read(self, text: pl.Series) -> pl.Series:
        """Null where the text is not a time."""
        named = {None: None, "unix": self._unix, "excel": self._spreadsheet}
        given = named.get(self.options.date_format, self._formatted)
        times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
        # The commonest spellings come first and cheapest; each step gets what is left.
        for step in [given] if given else [self._iso, self._unix, self._spelled]:
            left = (times.is_null() & text.is_not_null()).arg_true()
            if len(left):
                times = times.scatter(left, step(text.gather(left)))
        return times

    def _iso(self, text: pl.Series) -> pl.Series:
        zone = "Z" if text[0].endswith("Z") else ""
        spelling = _ISO[" " in text[0]] + zone
        if not re.match(r"\d{4}-", text[0]):
            return text.clear(len(text)).cast(pl.Int64)
        times = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
        # The parser takes 01-02-24 for the year 1.
        times = times.set(text.str.slice(4, 1) != "-", None)
        return times.dt.epoch("us") if zone else self._local(times)

    def _unix(self, text: pl.Series) -> pl.Series:
        """Seconds, or thousandths, millionths or billionths of them, told apart by their size."""
        cell = pl.first()
        number = cell.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        scale = pl.when(number < 1e11).then(1e6).when(number < 1e14).then(1e3)
        micros = number * scale.when(number < 1e17).then(1.0).otherwise(1e-3)
        plain = cell.str.contains(r"^\d+([.,]\d*)?$|^\d\.\d{8,}[eE]\+?\d+$")
        if not self.options.date_format:
            plain &= (number >= _LEAST_UNIX_SECONDS) & ~cell.str.contains(r"^20\d{10}(\d\d)?$")
        exact = pl.when(plain).then(micros.round().cast(pl.Int64, strict=False))
        return text.to_frame().select(exact).to_series()

    def _spreadsheet(self, text: pl.Series) -> pl.Series:
        days = text.str.replace(",", ".").cast(pl.Float64, strict=False) - _SPREADSHEET_EPOCH
        seconds = (days.clip(-1e6, 1e6) * 86400).round().cast(pl.Int64, strict=False)
        return self._local(pl.from_epoch(seconds, "s"))

    def _formatted(self, text: pl.Series) -> pl.Series:
        """A format without a time of day says how the dates are written."""
        spelling = (self.options.date_format or "").replace(".%f", "%.f")
        if not re.search("%[HITRs]", spelling):
            return self._spelled(text)
        try:
            times = text.str.to_datetime(spelling, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition("\n")[0]
            raise Problem(f"--date-format {spelling!r} cannot be used: {cause}") from None
        return times.dt.epoch("us") if re.search("%[:#]?[zs]", spelling) else self._local(times)

    def _spelled(self, text: pl.Series) -> pl.Series:
        parts = _split(text)
        dates = parts["date"].unique()
        formats: tuple[str, ...] = _DATES
        if self.options.date_format:
            formats = (re.sub("[ ,./]+", "-", self.options.date_format),)
        elif dates.str.contains(_UNORDERED).any():
            formats += _ORDERS[self._order]
        hour, half = pl.col("hour").cast(pl.Int64), pl.col("half").str.to_lowercase()
        hour = (
            pl.when(half.is_null() | (hour > 12))
            .then(hour)
            .otherwise(hour % 12 + 12 * (half == "p"))
        )
        minute = pl.col("minute").cast(pl.Int64)
        second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
        clock = pl.when(hour < 24, minute < 60, second < 61).then(
            hour * 3600 + minute * 60 + second
        )
        clock = pl.when(pl.col("hour").is_null()).then(0).otherwise(clock)
        digits = pl.col("zone").str.replace_all(r"[^\d]", "").str.pad_end(4, "0").cast(pl.Int64)
        sign = pl.when(pl.col("zone").str.contains("-")).then(-1).otherwise(1)
        day = pl.col("date").replace_strict(dates, _parse_dates(dates, formats), default=None)
        wall, offset = parts.select(
            wall=day.dt.epoch("us") + (clock * 1e6).round().cast(pl.Int64),
            offset=pl.when(pl.col("zone") != "").then(sign * (digits // 100 * 60 + digits % 100)),
        )
        naive = self._local(pl.from_epoch(wall.set(offset.is_not_null(), None), "us"))
        return (wall - offset * 60_000_000).fill_null(naive)

    def _local(self, times: pl.Series) -> pl.Series:
        zone = self.options.timezone
        if times.count():
            self.remarks.add(f"times without a zone are {zone or 'UTC (see --timezone)'}")
        zoned = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        return zoned.dt.epoch("us")

    @cached_property
    def _order(self) -> str:
        """The order that makes dates of the most rows."""
        dates = pl.concat(_split(text)["date"].unique() for text in self.whole_file()).unique()
        dates = dates.filter(dates.str.contains(_UNORDERED)).sort()
        readings = {order: _parse_dates(dates, formats) for order, formats in _ORDERS.items()}
        best, second, *_ = sorted(readings, key=lambda order: -readings[order].count())
        differ = readings[best].ne_missing(readings[second])
        if readings[best].count() == readings[second].count() and differ.any():
            year = "%Y" if len(dates[0].rpartition("-")[2]) == 4 else "%y"
            raise Problem(
                f"{self.name}: dates such as {dates.filter(differ)[0].replace('-', '/')} could be "
                f"{best} or {second}. Pass --date-format %d/%m/{year} or %m/%d/{year}, or the like."
            )
        self.remarks.add(f"dates are {best}")
        return best


def _split(text: pl.Series) -> pl.DataFrame:
    """The date comes with no weekday or ordinal, and with dashes between its parts."""
    spaced = text.str.replace(_COMPACT, "$1 $2:$3:$4$5")
    parts = spaced.str.extract_groups(_PARTS).struct.unnest()
    date = pl.concat_str("date", "year", ignore_nulls=True).str.strip_chars(" .")
    date = date.str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", "")
    date = date.str.replace(r"(\d)(st|nd|rd|th)\b", "$1").str.replace(r"(?i)\bsept\b", "Sep")
    return parts.with_columns(date=date.str.replace_all(r"[\s,./-]+", "-"))


def _parse_dates(dates: pl.Series, formats: tuple[str, ...]) -> pl.Series:
    readings = [pl.first().str.to_date(spelling, strict=False) for spelling in formats]
    # The parser also takes 24 for a year of four digits.
    plausible = (pl.when(reading.dt.year() > 1900).then(reading) for reading in readings)
    return dates.to_frame().select(pl.coalesce(plausible)).to_series()
