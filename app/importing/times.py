"""Reads a file's times, in any of their usual spellings, as Unix microseconds."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, partial

import polars as pl

from app.database.clock import SECOND
from app.importing import dates
from app.importing.options import ImportOptions
from app.problem import Problem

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
        parts = dates.split(text)
        days = parts["date"].str.replace(r"^(\d+)-", "$1.").cast(pl.Float64, strict=False)
        seconds = ((days.clip(0, 1e6) - _SPREADSHEET_DAYS_TO_1970) * 86400).round()
        return self._local(seconds.cast(pl.Int64, strict=False) * SECOND + parts["clock"])

    def _spelled(self, text: pl.Series) -> pl.Series:
        written, clock, offset = dates.split(text)
        days = written.unique()
        formats: tuple[str, ...] = dates.PLAIN_FORMATS
        if self.options.date_format:
            formats = (re.sub("[ ,./]+", "-", self.options.date_format),)
        elif days.str.contains(dates.UNORDERED).any():
            formats += dates.ORDERS[self._order]
        day = written.replace_strict(days, dates.parse(days, formats), default=None)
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
        written = pl.concat(dates.split(text)["date"].unique() for text in self.all_times())
        order = dates.only_order(written, self.file)
        self.remarks.add(f"dates are {order}")
        return order
