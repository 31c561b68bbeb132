"""Reads a file's times, in any of their usual spellings, as Unix microseconds."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from functools import cached_property, partial

import polars as pl

from wherenext.app.database.clock import SECOND
from wherenext.app.importing.options import ImportOptions
from wherenext.app.problem import Problem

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


# A smaller number is more likely a date's digits, a count or a spreadsheet's day than 1970-73.
_LEAST_UNIX_SECONDS = 1e8
_SPREADSHEET_DAYS_TO_1970 = 25569


class TimeReader:
    def __init__(
        self, file: str, options: ImportOptions, all_times: Callable[[], Iterable[pl.Series]]
    ) -> None:
        self.file, self.options, self.all_times = file, options, all_times
        self.zoneless = False
        self.remarks: set[str] = set()

    def read(self, text: pl.Series) -> pl.Series:
        """Null where the text is not a time. Each step gets what the cheaper ones left."""
        times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
        for step in self._steps():
            left = (times.is_null() & text.is_not_null()).arg_true()
            if len(left):
                times = times.scatter(left, step(text.gather(left)))
        return times

    def _steps(self) -> list[Callable[[pl.Series], pl.Series]]:
        match self.options.date_format:
            case None:
                return [self._iso, partial(self._iso, fraction="%.f"), self._unix, self._spelled]
            case "unix":
                return [self._unix]
            case "excel":
                return [self._spreadsheet]
            case pattern if re.search("%[HITRs]", pattern):
                return [partial(self._patterned, pattern=pattern.replace(".%f", "%.f"))]
        return [self._spelled]

    def _iso(self, text: pl.Series, fraction: str = "") -> pl.Series:
        shape = re.fullmatch(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:[\d.]+(Z|[+-]\d\d:?\d\d)?", text[0])
        if not shape:
            return text.clear(len(text)).cast(pl.Int64)
        zone = {None: "", "Z": "Z"}.get(shape[2], "%z")
        # The parser would take 01-02-24 for the year 1.
        text = text.set(text.str.slice(4, 1) != "-", None)
        return self._patterned(text, f"%Y-%m-%d{shape[1]}%H:%M:%S{fraction}{zone}")

    def _patterned(self, text: pl.Series, pattern: str) -> pl.Series:
        try:
            times = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition("\n")[0]
            raise Problem(f"--date-format {pattern!r} cannot be used: {cause}") from None
        if "%Z" in pattern:
            raise Problem("--date-format cannot read a zone's name. Spell it out, with --timezone.")
        zoned = re.search("%[:#]?[zs]|Z$", pattern)
        return times.dt.epoch("us") if zoned else self._local(times.dt.epoch("us"))

    def _unix(self, text: pl.Series) -> pl.Series:
        """Seconds, or thousandths, millionths or billionths of them, told apart by their size."""
        cell = pl.first()
        number = cell.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        scale = pl.when(number < 1e11).then(1e6).when(number < 1e14).then(1e3)
        micros = number * scale.when(number < 1e17).then(1.0).otherwise(1e-3)
        # 1.33345E+09 has lost its last digits to a spreadsheet.
        plain = cell.str.contains(r"^\d+([.,]\d*)?$|^\d\.\d{9,}[eE]\+?\d+$")
        if not self.options.date_format:
            digits_of_a_date = cell.str.contains(r"^(19|20)\d{10}(\d\d)?$")
            plain &= (number >= _LEAST_UNIX_SECONDS) & ~digits_of_a_date
        exact = pl.when(plain).then(micros.round().cast(pl.Int64, strict=False))
        return text.to_frame().select(exact).to_series()

    def _spreadsheet(self, text: pl.Series) -> pl.Series:
        parts = split(text)
        days = parts["date"].str.replace(r"^(\d+)-", "$1.").cast(pl.Float64, strict=False)
        seconds = ((days.clip(0, 1e6) - _SPREADSHEET_DAYS_TO_1970) * 86400).round()
        return self._local(seconds.cast(pl.Int64, strict=False) * SECOND + parts["clock"])

    def _spelled(self, text: pl.Series) -> pl.Series:
        written, clock, offset = split(text)
        days = written.unique()
        formats: tuple[str, ...] = PLAIN_FORMATS
        if self.options.date_format:
            formats = (re.sub("[ ,./]+", "-", self.options.date_format),)
        elif days.str.contains(UNORDERED).any():
            formats += ORDERS[self._order]
        day = written.replace_strict(days, parse(days, formats), default=None)
        wall = day.dt.epoch("us") + clock
        return (wall - offset).fill_null(self._local(wall.set(offset.is_not_null(), None)))

    def _local(self, wall: pl.Series) -> pl.Series:
        zone = self.options.timezone
        if wall.count():
            self.zoneless = True
            self.remarks.add(f"times without a zone are {zone or 'UTC (see --timezone)'}")

        def instant(micros: pl.Series) -> pl.Series:
            times = pl.from_epoch(micros, "us").dt
            return times.replace_time_zone(zone, ambiguous="earliest", non_existent="null")

        # A time in the hour that the clocks skip is from one that was not yet put forward.
        return instant(wall).fill_null(instant(wall + 3600 * SECOND)).dt.epoch("us")

    @cached_property
    def _order(self) -> str:
        written = pl.concat(split(text)["date"].unique() for text in self.all_times())
        order = only_order(written, self.file)
        self.remarks.add(f"dates are {order}")
        return order
