"""Reads and checks every file before anything is stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from wherenext.app.database.tables import NO_TIME
from wherenext.app.exporting.format import escaped
from wherenext.app.importing.columns import check_choices_used
from wherenext.app.importing.dedupe import FILE_STEP, fill_gaps, merge_mentions
from wherenext.app.importing.options import ImportOptions
from wherenext.app.importing.report import Reading
from wherenext.app.importing.rows import RowReader
from wherenext.app.importing.schema import PLACES, POIS, VISIT
from wherenext.app.importing.sniff import Table
from wherenext.app.importing.spool import Spool, prefetch
from wherenext.app.problem import Problem
from wherenext.app.runtime.scratch import scratch_folder
from wherenext.training.config import Progress

_HEADER = "file,line,reason,row\n"


class InvalidRows:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.count = 0

    def add(self, table: Table, rows: pl.DataFrame, *, others_good: bool = True) -> None:
        """`rows` has the columns `line`, `error` and `row`."""
        if rows.is_empty():
            return
        if self.path is None:
            line, error = rows.select("line", "error").sort("line").row(0)
            printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in error)
            hint = "; --skip-invalid sets such rows aside" if others_good else ""
            where = f"{table.path}, {table.reader.unit} {line}"
            raise Problem(f"{where}: {printable}. Nothing was stored{hint}.")
        lines = rows.select(pl.lit(str(table.path)), "line", "error", "row")
        try:
            if not self.count:
                self._start(self.path)
            with self.path.open("ab") as file:
                lines.with_columns(escaped(pl.col(pl.String))).write_csv(file, include_header=False)
        except OSError as error:
            raise Problem(f"{self.path} cannot be written: {error}. See --invalid-rows.") from None
        self.count += rows.height

    def _start(self, path: Path) -> None:
        if path.exists():
            with path.open("rb") as file:
                if not _HEADER.encode().startswith(file.read(len(_HEADER))):
                    raise Problem(f"{path} holds other data. Name a new file with --invalid-rows.")
        path.write_text(_HEADER, newline="")


_EVENT = {"user_id": pl.String, "poi_id": pl.String, "time": pl.Int64, "origin": pl.Int64}
_CHECKINS = pl.Schema(_EVENT | {"visits": pl.Int32, "checkin_id": pl.String, "rating": pl.Float64})
_FEEDBACK = pl.Schema(_EVENT | {"kind": pl.String, "request_id": pl.String})
_MERGE_AT = 3
# Totals tend to be sorted by id or by count, which a ranker would mistake for recency.
_NO_ORDER = (pl.struct("user_id", "poi_id").hash() % FILE_STEP).cast(pl.Int64)


class Staged:
    def __init__(self, folder: Path, tables: list[Table], options: ImportOptions) -> None:
        self.tables, self.options = tables, options
        self.invalid = InvalidRows(options.invalid_rows)
        self.readings: list[Reading] = []
        self.listed = PLACES.to_frame()  # the places of a places file
        self._mentioned = self.listed.select("poi_id")  # what other files say about theirs
        self.checkins = Spool(folder / "checkins", _CHECKINS)
        self.feedback = Spool(folder / "feedback", _FEEDBACK)

    @property
    def has_ids(self) -> bool:
        return any("checkin_id" in reading.columns for reading in self.readings)

    def places(self) -> pl.DataFrame:
        """Those of a places file, then those that only other files name."""
        if self._mentioned.is_empty():
            return self.listed
        mentioned = _shaped(self._mentioned, PLACES)
        unlisted = mentioned.join(self.listed, on="poi_id", how="anti", maintain_order="left")
        return fill_gaps(self.listed, mentioned, self.options.policy).vstack(unlisted)

    def refuse(self, rows: pl.DataFrame) -> None:
        """Takes back check-ins, each with its `origin`, `error` and `row`."""
        for number, table in enumerate(self.tables):
            own = rows.filter(pl.col("origin") // FILE_STEP == number)
            self.invalid.add(table, own.with_columns(line=pl.col("origin") % FILE_STEP))
        self.checkins.withdraw(rows["origin"])

    def read(self, number: int, table: Table, progress: Progress) -> None:
        has_places = any(reading.table.records is POIS for reading in self.readings)
        reader = RowReader(table, self.options, self.listed["poi_id"] if has_places else None)
        places, mentions, count = [], pl.DataFrame(), 0
        order = _NO_ORDER if reader.holds_totals else pl.col("line")
        for rows, bad, done in prefetch(reader.batches()):
            self.invalid.add(table, bad, others_good=count + rows.height > 0)
            rows = rows.with_columns(origin=order + number * FILE_STEP)
            count += rows.height
            if table.records is POIS:
                places.append(_shaped(rows, PLACES).with_columns(rows["line"]))
            else:
                self._keep_events(rows)
                mentions = mentions.vstack(rows.select(f for f in PLACES if f in rows.columns))
            # Merging reads all the places so far, so each batch alone would make it quadratic.
            if mentions.height > _MERGE_AT * self._mentioned.height:
                self._keep_mentions(mentions)
                mentions = mentions.clear()
            progress(f"Reading {table.path.name}", done)
        if mentions.height:
            self._keep_mentions(mentions)
        if places:
            self._keep_places(table, pl.concat(places))
        self.readings.append(Reading(table, reader.columns, list(reader.remarks()), count))

    def _keep_mentions(self, said: pl.DataFrame) -> None:
        rows = pl.concat([self._mentioned, said], how="diagonal")
        self._mentioned = merge_mentions(rows, self.options.policy)

    def _keep_events(self, rows: pl.DataFrame) -> None:
        time = pl.col("timestamp").fill_null(NO_TIME) if "timestamp" in rows.columns else NO_TIME
        rows = rows.with_columns(time=time)
        if "kind" in rows.columns:
            self.feedback.add(_shaped(rows.filter(pl.col("kind") != VISIT), _FEEDBACK))
            rows = rows.filter(kind=VISIT)
        self.checkins.add(_shaped(rows, _CHECKINS).with_columns(pl.col("visits").fill_null(1)))

    def _keep_places(self, table: Table, places: pl.DataFrame) -> None:
        """A place may be repeated, with the same details."""
        repeats = places.filter(pl.col("poi_id").is_duplicated())
        first = pl.col("line").first().over("poi_id")
        differing = repeats.unique(PLACES.names(), keep="first", maintain_order=True).with_columns(
            error=pl.format("poi_id '{}' has other details on line {}", "poi_id", first),
            row=pl.concat_str(pl.col(PLACES.names()).cast(pl.String).fill_null(""), separator=","),
        )
        self.invalid.add(table, differing.filter(pl.col("line") != first))
        if repeats.height:
            places = places.filter(pl.col("poi_id").is_first_distinct())
        survivors = pl.col("poi_id").filter(pl.col("merged_into").is_null()).implode()
        for poi_id in places.filter(~pl.col("merged_into").is_in(survivors))["poi_id"]:
            raise Problem(f"{table.path}: {poi_id!r} is merged_into a place that the file lacks.")
        places = places.drop("line")
        if self.listed.height:
            places = merge_mentions(self.listed.vstack(places), self.options.policy)
        self.listed = places.select(PLACES.names())


@contextmanager
def stage(tables: list[Table], options: ImportOptions, progress: Progress) -> Iterator[Staged]:
    check_choices_used(tables, options)
    with scratch_folder() as folder:
        staged = Staged(folder, tables, options)
        try:
            for number, table in enumerate(tables):
                staged.read(number, table, progress)
        except OSError as error:
            raise Problem(
                f"Rows cannot be spooled to {folder}: {error}. Set TMPDIR elsewhere."
            ) from None
        if options.bbox and not any(reading.rows for reading in staged.readings):
            raise Problem(
                "No row has a position in --bbox, which is WEST,SOUTH,EAST,NORTH. Check-ins "
                "without positions need their places after --pois."
            )
        yield staged


def _shaped(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    missing = {name: None for name in schema if name not in rows.columns}
    return rows.with_columns(**missing).select(schema.names()).cast(schema)
