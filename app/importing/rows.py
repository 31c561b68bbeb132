"""Turns a table's cells into typed fields, and says what is wrong with each bad row."""

from collections.abc import Iterator

import polars as pl

from app.exporting.folder import is_export_header, unescaped
from app.importing.columns import check_no_zone_column, match_columns
from app.importing.fields import CHECKINS, FLAGS, PAIRS
from app.importing.options import ImportOptions
from app.importing.rules import TEXT, Rules
from app.importing.table import Table
from app.importing.times import TimeReader

# How databases, R and spreadsheets write a gap. In an id or a name, these are text.
_GAPS = ["NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "None"]


class RowReader:
    def __init__(self, table: Table, options: ImportOptions) -> None:
        self.table, self.options = table, options
        self.columns = match_columns(table, options)
        exported = is_export_header(table.header)
        self.texts = {field: pl.col(str(column)) for field, column in self.columns.items()}
        if not exported:
            self._tidy()
        elif table.grid.padded:
            self.texts = {field: unescaped(text) for field, text in self.texts.items()}
        self.times = TimeReader(str(table.path), options, self._all_times)
        self.rules = Rules(table.content, self.texts, exported=exported)

    @property
    def holds_totals(self) -> bool:
        """Whether it counts each user's visits to a place, rather than logging them one by one."""
        return "visits" in self.texts and not {"timestamp", "checkin_id"} & self.texts.keys()

    @property
    def remarks(self) -> list[str]:
        if self.holds_totals:
            return ["there are no times: later files count as more recent"]
        if self.table.content is CHECKINS and "timestamp" not in self.texts:
            return ["there are no times: later rows count as more recent"]
        return sorted(self.times.remarks)

    def batches(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame, float]]:
        """The good rows, the bad rows, and the share of the file that has been read."""
        for cells, done in self.table.batches():
            rows = cells.with_columns(**self.texts)
            if "timestamp" in self.texts:
                rows = rows.with_columns(time=self.times.read(rows["timestamp"]))
            if self.times.zoneless and not self.options.timezone:
                check_no_zone_column(self.table, self.columns)
            fault = pl.coalesce("fault", *self.rules.faults)
            rows = rows.lazy().with_columns(**self.rules.values, fault=fault).collect()
            good = pl.col("fault").is_null()
            yield rows.filter(good), self._explained(rows.filter(~good)), done

    def _explained(self, bad: pl.DataFrame) -> pl.DataFrame:
        """Puts the text at fault into each reason, and all the cells into `row`."""
        fault = pl.col("fault")
        quoting = (
            pl.when(fault.str.starts_with(field + TEXT)).then(
                f"{field} '" + text.str.head(60) + "'" + fault.str.strip_prefix(field + TEXT)
            )
            for field, text in self.texts.items()
        )
        row = pl.concat_str(pl.col(r"^\d+$").fill_null(""), separator=",").str.strip_chars_end(",")
        return bad.select("line", fault=pl.coalesce(*quoting, fault), row=row)

    def _all_times(self) -> Iterator[pl.Series]:
        for cells, _ in self.table.batches():
            yield cells.select(self.texts["timestamp"]).to_series()

    def _tidy(self) -> None:
        """Leaves one text for each field, however the file spreads or joins them."""
        texts = self.texts
        for field in texts.keys() & {"category", "lat", "lon", "checkin_id", *FLAGS}:
            texts[field] = pl.when(~texts[field].is_in(_GAPS)).then(texts[field])
        if "date" in texts and "timestamp" in texts:
            time = texts["timestamp"]
            both = texts.pop("date").str.replace(r"[ T]00:00:00$", "") + " " + time
            clock = time.str.contains(r"^\d\d?:\d\d")
            texts["timestamp"] = pl.when(clock).then(both).otherwise(time)
        elif "date" in texts:
            texts["timestamp"] = texts.pop("date")
        for pair in (pair for pair in PAIRS if pair in texts):
            text = texts.pop(pair)
            for group, field in enumerate(pair.split("_"), 1):
                number = text.str.extract(r"^[^\d-]*(-?[\d.]+)[,; ]+(-?[\d.]+)\W*$", group)
                texts.setdefault(field, number.fill_null(text))
        column = self.columns.get("category")
        if column is not None and "categories" in self.table.header[column].lower():
            texts["category"] = _one_of(texts["category"], self.options.private_categories)


def _one_of(categories: pl.Expr, private: tuple[str, ...]) -> pl.Expr:
    """The first, unless one is private: dropping that would publish the place."""
    names = "|".join(map(pl.escape_regex, private))
    home = categories.str.extract(rf"(?i)(?:^|,)\s*({names})\s*(?:,|$)")
    return pl.when(home != "").then(home).otherwise(categories.str.extract(r"^([^,]*[^,\s])"))
