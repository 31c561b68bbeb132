"""Turns a table's cells into typed fields, and says what is wrong with each bad row."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

import polars as pl

from wherenext.app.exporting.format import is_export_header, unescaped
from wherenext.app.fields import EARLIEST_TIME, MAX_TIME_AHEAD
from wherenext.app.importing.categories import with_main_category
from wherenext.app.importing.cells import DEGREES, TIME, positions
from wherenext.app.importing.columns import check_no_zone_column, declared, match_columns
from wherenext.app.importing.formats.base import Batch
from wherenext.app.importing.options import ImportOptions
from wherenext.app.importing.schema import CHECKINS, FIELDS, PAIRS, POIS
from wherenext.app.importing.sniff import Table
from wherenext.app.importing.timestamps import TimeReader

# How databases, R, pandas and spreadsheets write a gap. In an id or a name, these are text.
_GAPS = ["", "NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "None", "nan"]
_SWAPPED = "is beyond a pole. If lat and lon are swapped, pass --columns lat=COLUMN,lon=COLUMN"
_NO_KIND = (
    "is no known kind of event. Say what it is with --kinds WORD=visit (or click, like, save, "
    "dismiss or dislike, or nothing to leave its rows out), or pass --columns kind= if every "
    "row is a visit"
)
_FLOAT = "is a decimal number, as pandas writes ids once one is missing: save them as text"


def _text(field: str) -> pl.Expr:
    return pl.col(f"{field} text")


class RowReader:
    def __init__(self, table: Table, options: ImportOptions, kept: pl.Series | None) -> None:
        """With --bbox, only the places `kept` count, or those whose row lies in the box."""
        self.table, self.options, self.kept = table, options, kept
        self.columns = match_columns(table, options)
        self.exported = is_export_header(table.header)
        self.cells = {field: pl.col(str(found[0])) for field, found in self.columns.items()}
        self.cells |= declared(table, options)
        if options.user and table.records is not POIS:
            self.cells["user_id"] = pl.lit(options.user)
        if "geometry" in self.cells:
            self.cells["geometry"] = self.cells["geometry"].map_batches(positions, pl.String)
        self.texts = {field: pl.col(field) for field in self.cells}
        if not self.exported:
            self._tidy()
        elif table.reader.padded:
            self.texts = {field: unescaped(text) for field, text in self.texts.items()}
        self.left_out: Counter[str] = Counter()
        self.times = {
            field: TimeReader(str(table.path), options, partial(self._all_texts, field))
            for field in self.texts
            if FIELDS[field].type is TIME
        }
        self.bad_hours = pl.DataFrame()

    @property
    def holds_totals(self) -> bool:
        """Whether it counts each user's visits to a place, rather than logging them one by one."""
        return "visits" in self.texts and not {"timestamp", "checkin_id"} & self.texts.keys()

    def remarks(self) -> Iterator[str]:
        if self.table.records is CHECKINS and "timestamp" not in self.texts:
            later = "files" if self.holds_totals else "rows"
            yield f"there are no times: later {later} count as more recent"
        yield from sorted({remark for times in self.times.values() for remark in times.remarks})
        yield from (f"rows left out, {why}: {n:,}" for why, n in self.left_out.items() if n)
        if self.table.records is CHECKINS:
            for name in self.table.unused(self.columns).values():
                for field in (f for f in ("private", "hidden") if POIS.candidates(f, [name])):
                    yield f"{name} is the check-in's; if the place's, pass --columns {field}={name}"
        if self.bad_hours.height:
            _, line, text = self.bad_hours.row(0)
            yield (
                "warning: places kept without their opening hours, which are not in "
                f"OpenStreetMap's syntax: {self.bad_hours['poi_id'].n_unique():,}, such as "
                f"{text!r} ({self.table.reader.unit} {line})"
            )

    def batches(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame, float]]:
        """The good rows, the bad rows, and the share of the file that has been read."""
        values = {field: FIELDS[field].type.read(_text(field)) for field in self.texts}
        if "kind" in values:
            word = _text("kind").str.to_lowercase().str.replace_all(r"[\W_]", "")
            values["kind"] = word.replace_strict(self.options.event_words, default=None)
        checks = list(self._checks())
        # A bad row holds the number of its first failed check, since few rows need the words.
        failed = pl.coalesce(pl.when(wrong).then(n) for n, (wrong, _) in enumerate(checks))
        error = pl.coalesce(
            "error", *(pl.when(pl.col("failed") == n).then(c[1]) for n, c in enumerate(checks))
        )
        row = pl.concat_str(pl.col(r"^\d+$").fill_null(""), separator=",").str.strip_chars_end(",")
        good = pl.col("error").is_null() & pl.col("failed").is_null()
        for cells, done in self._named_batches():
            for why, condition in self.table.source.left_out.items():
                cells = self._without(cells, why, condition & pl.col("error").is_null())
            if self.options.bbox:
                cells = self._without(
                    cells, "as their place is not in --bbox", ~self._inside(cells)
                )
            rows = self._with_texts(cells).with_columns(**values).collect()
            if "kind" in values:
                rows = self._without(rows, "by --kinds", pl.col("kind").eq_missing(""))
            rows = rows.with_columns(**{f: times.read(rows[f]) for f, times in self.times.items()})
            if any(times.zoneless for times in self.times.values()) and not self.options.timezone:
                check_no_zone_column(self.table, self.columns)
            rows = rows.lazy().with_columns(failed=failed).collect()
            bad = rows.filter(~good).select("line", error=error, row=row)
            yield self._completed(rows.filter(good)), bad, done

    def _named_batches(self) -> Iterator[Batch]:
        """Each batch, with the columns that the source speaks of under their names too."""
        source = self.table.source
        spoken = pl.coalesce(None, *source.fields.values(), *source.left_out.values())
        found = self.table.columns_in(spoken)
        names = dict.fromkeys(spoken.meta.root_names(), pl.lit(None, pl.String))
        names |= {name: pl.col(str(column)) for name, column in found.items()}
        for cells, done in self.table.batches(
            sorted({*found.values()}.union(*self.columns.values()))
        ):
            yield cells.with_columns(**names), done

    def _with_texts(self, cells: pl.DataFrame) -> pl.LazyFrame:
        fields = cells.lazy().with_columns(**{f: c.cast(pl.String) for f, c in self.cells.items()})
        texts = {f"{field} text": text for field, text in self.texts.items()}
        return fields.select(r"^\d+$", "line", "error", **texts)

    def _without(self, rows: pl.DataFrame, why: str, unwanted: pl.Expr | pl.Series) -> pl.DataFrame:
        rest = rows.filter(~unwanted)
        self.left_out[why] += rows.height - rest.height
        return rest

    def _inside(self, cells: pl.DataFrame) -> pl.Series:
        """Parses only the position, since most of a country's file lies outside."""
        rows, inside = self._with_texts(cells), pl.col("error").is_not_null()
        if self.kept is not None:
            inside |= _text("poi_id").is_in(self.kept.implode()).fill_null(False)
        if "lat" in self.texts and (self.table.records is POIS or self.kept is None):
            rows = rows.with_columns(**{f: DEGREES.read(_text(f)) for f in ("lat", "lon")})
            inside |= self.options.inside()
        return rows.select(inside).collect().to_series()

    def _completed(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "opening_hours" in self.texts:
            text = _text("opening_hours")
            lost = rows.filter(text.is_not_null(), pl.col("opening_hours").is_null())
            self.bad_hours = self.bad_hours.vstack(lost.select("poi_id", "line", text.str.head(60)))
        if self.exported:
            return rows
        if "lat" in self.texts:
            # 0,0 is open sea, and what many systems write for "unknown".
            known = (pl.col("lat") != 0) | (pl.col("lon") != 0)
            rows = rows.with_columns(pl.when(known).then(pl.col("lat", "lon")))
        if "categories" in self.texts:
            rows = with_main_category(rows, self.options.policy, self.table.source.broad)
        return rows

    def _checks(self) -> Iterator[tuple[pl.Expr, pl.Expr]]:
        """What can be wrong with a row, each with the words that say so."""

        def cell(field: str, wrong: pl.Expr, reason: str) -> tuple[pl.Expr, pl.Expr]:
            words = f"{field} '" + _text(field).str.head(60) + f"' {reason}"
            return wrong & _text(field).is_not_null(), words

        fields, records = self.texts, self.table.records
        for field in *records.required, *fields.keys() & {"kind"}:
            yield _text(field).is_null(), pl.lit(f"{field} is empty")
        for field in fields:
            if error := _NO_KIND if field == "kind" else FIELDS[field].type.error:
                yield cell(field, pl.col(field).is_null(), error)
        for field in () if self.exported else fields.keys() & {"user_id", "poi_id"}:
            text = pl.col(field).str
            rounded = text.contains(r"^\d[.,]\d+E\+\d\d$")
            yield cell(field, rounded, "has lost digits to a spreadsheet: keep the ids as text")
            yield cell(field, text.ends_with(".0") & text.contains(r"^\d+(\.0)?$").all(), _FLOAT)
        if records is POIS and not self.exported:
            yield cell("poi_id", self._is_footer(), "looks like a total or a note, not a place")
        for field in self.times:
            yield cell(field, pl.col(field) < EARLIEST_TIME.timestamp() * 1e6, "is before 1970")
        if "timestamp" in fields:
            uncounted = _text("visits").is_null() if "visits" in fields else True
            yield _text("timestamp").is_null() & uncounted, pl.lit("timestamp is empty")
            latest = (datetime.now(UTC) + MAX_TIME_AHEAD).timestamp() * 1e6
            yield cell("timestamp", pl.col("timestamp") > latest, "is in the future")
        if "lat" in fields:
            yield cell("lat", pl.col("lat").abs() > 90, _SWAPPED)
            half = pl.col("lat").is_null() != pl.col("lon").is_null()
            yield half, pl.lit("it has only one of lat and lon")
        if "name" in fields and not self.exported:
            nested = pl.col("name").str.contains(r"^\{'\w+': ")
            yield cell("name", nested, "is a nested value: save the file as Parquet")

    def _is_footer(self) -> pl.Expr:
        """Any text is a valid id, so a line below the table would become a place."""
        text, others = pl.col("poi_id").str, [field for field in self.texts if field != "poi_id"]
        unnamed = pl.col("name").is_null() if "name" in others else True
        alone = pl.all_horizontal(bool(others), *(_text(field).is_null() for field in others))
        total = text.contains(r"(?i)^(grand |sub)?totals?:?$") & unnamed
        return total | text.contains(r"\s|^\W+$") & alone

    def _all_texts(self, field: str) -> Iterator[pl.Series]:
        for cells, _ in self._named_batches():
            yield self._with_texts(cells).select(_text(field)).collect().to_series()

    def _tidy(self) -> None:
        """Leaves one text for each field, however the file spreads or joins them."""
        texts = self.texts
        for field, text in texts.items():
            if FIELDS[field].type.gaps and field not in ("date", "timestamp"):
                texts[field] = pl.when(~text.is_in(_GAPS)).then(text)
        if "date" in texts and "timestamp" in texts:
            time = texts["timestamp"]
            both = texts.pop("date").str.replace(r"[ T]00:00:00$", "") + " " + time
            clock = time.str.contains(r"^\d\d?:\d\d")
            texts["timestamp"] = pl.when(clock).then(both).otherwise(time)
        elif "date" in texts:
            texts["timestamp"] = texts.pop("date")
        for pair in (pair for pair in PAIRS if pair in texts):
            text = texts.pop(pair)
            for group, field in enumerate(
                ("lat", "lon") if pair == "lat_lon" else ("lon", "lat"), 1
            ):
                number = text.str.extract(r"^[^\d-]*(-?[\d.e-]+)[,; ]+(-?[\d.e-]+)\W*$", group)
                texts.setdefault(field, number.fill_null(text))
        if "category" in texts:
            text = texts["category"]
            is_list = text.str.contains(r"(?s)^[\[{].*[\]}]$")
            texts["category"] = pl.when(~is_list).then(text)
            texts["categories"] = pl.when(is_list).then(text).otherwise(texts.get("categories"))
