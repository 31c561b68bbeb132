"""Turns a table's cells into typed fields, and leaves out the rows that are not wanted."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import polars as pl

from wherenext.app.exporting.format import is_export_header, unescaped
from wherenext.app.importing.categories import with_main_category
from wherenext.app.importing.cells import DEGREES, TIME, positions
from wherenext.app.importing.columns import check_no_zone_column, declared, match_columns
from wherenext.app.importing.formats.base import Batch
from wherenext.app.importing.options import ImportOptions
from wherenext.app.importing.schema import CHECKINS, FIELDS, PAIRS, POIS
from wherenext.app.importing.sniff import Table
from wherenext.app.importing.timestamps import TimeReader
from wherenext.app.importing.validate import damage_checks, good_and_bad, text_of, value_checks

# How databases, R, pandas and spreadsheets write a gap. In an id or a name, these are text.
_GAPS = ["", "NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "None", "nan"]


class RowReader:
    def __init__(self, table: Table, options: ImportOptions, kept: pl.Series | None) -> None:
        """`kept` are the places of a places file, if any: with --bbox, only they count."""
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
        values = {field: FIELDS[field].type.read(text_of(field)) for field in self.texts}
        checks = [*value_checks(self.table.records, values)]
        checks += () if self.exported else damage_checks(self.table.records, values)
        if "kind" in values:
            values["kind"] = values["kind"].replace_strict(self.options.event_words, default=None)
        for cells, done in self._named_batches():
            for why, condition in self.table.source.left_out.items():
                cells = self._only(cells, why, ~condition | pl.col("error").is_not_null())
            if self.options.bbox:
                cells = self._only(cells, "as their place is not in --bbox", self._inside(cells))
            rows = self._with_texts(cells).with_columns(**values).collect()
            if "kind" in values:
                rows = self._only(rows, "by --kinds", pl.col("kind").ne_missing(""))
            rows = rows.with_columns(**{f: times.read(rows[f]) for f, times in self.times.items()})
            if any(times.zoneless for times in self.times.values()) and not self.options.timezone:
                check_no_zone_column(self.table, self.columns)
            good, bad = good_and_bad(rows, checks)
            yield self._completed(good), bad, done

    def _named_batches(self) -> Iterator[Batch]:
        """Each batch, with the columns that the source speaks of under their names too."""
        source = self.table.source
        spoken = pl.coalesce(None, *source.fields.values(), *source.left_out.values())
        found = self.table.columns_in(spoken)
        names = dict.fromkeys(spoken.meta.root_names(), pl.lit(None, pl.String))
        names |= {name: pl.col(str(column)) for name, column in found.items()}
        wanted = sorted({*found.values()}.union(*self.columns.values()))
        for cells, done in self.table.batches(wanted):
            yield cells.with_columns(**names), done

    def _with_texts(self, cells: pl.DataFrame) -> pl.LazyFrame:
        fields = cells.lazy().with_columns(**{f: c.cast(pl.String) for f, c in self.cells.items()})
        texts = {f"{field} text": text for field, text in self.texts.items()}
        return fields.select(r"^\d+$", "line", "error", **texts)

    def _only(self, rows: pl.DataFrame, why: str, wanted: pl.Expr | pl.Series) -> pl.DataFrame:
        rest = rows.filter(wanted)
        self.left_out[why] += rows.height - rest.height
        return rest

    def _inside(self, cells: pl.DataFrame) -> pl.Series:
        """Parses only the position, since most of a country's file lies outside."""
        rows, inside = self._with_texts(cells), pl.col("error").is_not_null()
        if self.kept is not None:
            inside |= text_of("poi_id").is_in(self.kept.implode()).fill_null(False)
        if "lat" in self.texts and (self.table.records is POIS or self.kept is None):
            rows = rows.with_columns(**{f: DEGREES.read(text_of(f)) for f in ("lat", "lon")})
            inside |= self.options.inside()
        return rows.select(inside).collect().to_series()

    def _completed(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "opening_hours" in self.texts:
            text = text_of("opening_hours")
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

    def _all_texts(self, field: str) -> Iterator[pl.Series]:
        for cells, _ in self._named_batches():
            yield self._with_texts(cells).select(text_of(field)).collect().to_series()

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
            text, order = texts.pop(pair), ("lat", "lon") if pair == "lat_lon" else ("lon", "lat")
            for group, field in enumerate(order, 1):
                number = text.str.extract(r"^[^\d-]*(-?[\d.e-]+)[,; ]+(-?[\d.e-]+)\W*$", group)
                texts.setdefault(field, number.fill_null(text))
        if "category" in texts:
            text = texts["category"]
            is_list = text.str.contains(r"(?s)^[\[{].*[\]}]$")
            texts["category"] = pl.when(~is_list).then(text)
            texts["categories"] = pl.when(is_list).then(text).otherwise(texts.get("categories"))
