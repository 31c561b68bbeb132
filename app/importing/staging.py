"""Reads and checks every file before anything is stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from app.database.tables import NO_TIME
from app.importing.ahead import one_ahead
from app.importing.combining import FILE_STEP, in_private_category, merged
from app.importing.fields import CHECKINS, DETAILS, FLAGS, POIS
from app.importing.invalid import InvalidRows
from app.importing.options import ImportOptions
from app.importing.report import Reading
from app.importing.rows import RowReader
from app.importing.table import Table
from app.importing.waiting import Waiting
from app.problem import Problem
from app.scratch import scratch_folder
from training.progress import Progress

PLACES = pl.Schema(
    {"poi_id": pl.String}
    | {field: pl.Float64 if field in ("lat", "lon") else pl.String for field in DETAILS}
    | dict.fromkeys(FLAGS, pl.Boolean)
)
_EVENT = {"user_id": pl.String, "poi_id": pl.String, "time": pl.Int64, "origin": pl.Int64}
_CHECKINS = pl.Schema(_EVENT | {"visits": pl.Int32, "checkin_id": pl.String})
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
        self.feedback = _FEEDBACK.to_frame()
        self.checkins = Waiting(folder, _CHECKINS)

    def places(self) -> pl.DataFrame:
        return merged(self.listed, self._mentioned)

    def refuse(self, rows: pl.DataFrame) -> None:
        """Takes back check-ins, each with its `origin`, `fault` and `row`."""
        for number, table in enumerate(self.tables):
            own = rows.filter(pl.col("origin") // FILE_STEP == number)
            self.invalid.add(table, own.with_columns(line=pl.col("origin") % FILE_STEP))
        self.checkins.withdraw(rows["origin"])

    def read(self, number: int, table: Table, progress: Progress) -> None:
        reader, count = RowReader(table, self.options), 0
        places, mentions = [], pl.DataFrame()
        order = _NO_ORDER if reader.holds_totals else pl.col("line")
        for rows, bad, done in one_ahead(reader.batches()):
            self.invalid.add(table, bad)
            rows = rows.with_columns(origin=order + number * FILE_STEP)
            count += rows.height
            if table.content is POIS:
                places.append(_shaped(rows, PLACES).with_columns(rows["line"]))
            else:
                self._keep_events(table, rows)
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
        self.readings.append(Reading(table, reader.columns, reader.remarks, count))

    def _keep_mentions(self, said: pl.DataFrame) -> None:
        self._mentioned = merged(self._mentioned, said)
        if "category" in said.columns:
            # A place can change its category between check-ins, and stays a home if it ever was.
            homes = said.select("poi_id", "category").filter(in_private_category(self.options))
            self._mentioned = self._mentioned.update(merged(homes), on="poi_id")

    def _keep_events(self, table: Table, rows: pl.DataFrame) -> None:
        if table.content is CHECKINS:
            gaps = pl.col("time").fill_null(NO_TIME), pl.col("visits").fill_null(1)
            self.checkins.add(_shaped(rows, _CHECKINS).with_columns(gaps))
        else:
            self.feedback = pl.concat([self.feedback, _shaped(rows, _FEEDBACK)])

    def _keep_places(self, table: Table, places: pl.DataFrame) -> None:
        places = places.unique(PLACES.names(), keep="first", maintain_order=True)
        first = pl.col("line").first().over("poi_id")
        again = places.with_columns(
            fault=pl.format("poi_id '{}' has other details on line {}", "poi_id", first),
            row=pl.concat_str(pl.col(PLACES.names()).cast(pl.String).fill_null(""), separator=","),
        )
        self.invalid.add(table, again.filter(pl.col("line") != first))
        self.listed = merged(self.listed, places.filter(pl.col("line") == first).drop("line"))


@contextmanager
def stage(tables: list[Table], options: ImportOptions, progress: Progress) -> Iterator[Staged]:
    with scratch_folder() as folder:
        staged = Staged(folder, tables, options)
        try:
            for number, table in enumerate(tables):
                staged.read(number, table, progress)
        except OSError as error:
            raise Problem(f"Rows cannot wait in {folder}: {error}. Set TMPDIR elsewhere.") from None
        yield staged


def _shaped(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    missing = {name: None for name in schema if name not in rows.columns}
    return rows.with_columns(**missing).select(schema.names()).cast(schema)
