"""CSV and TSV."""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import polars as pl

from wherenext.app.importing.formats.base import (
    HEAD_ROWS,
    Batch,
    Reader,
    TableReader,
    Text,
    head_of,
    numbered,
)
from wherenext.app.importing.schema import Layout

SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_BROKEN_QUOTE = 'a quoted cell is too long or does not end with its quote (inside, write " as "")'


class Delimited(TableReader):
    def __init__(self, text: Text, separator: str) -> None:
        self.text, self.separator = text, separator
        self.description = f"{text.encoding} text with {SEPARATORS[separator]}"
        rows = self._rows(io.StringIO(text.start()[: csv.field_size_limit()], newline=""))
        self.head = head_of((rows.line_num, row) for row in islice(rows, HEAD_ROWS))

    def batches(
        self, first_line: int, width: int, layout: Layout | None, wanted: Collection[int]
    ) -> Iterator[Batch]:
        with self.text.open(latin1=bool(layout and layout.latin1)) as reader:
            for _ in range(first_line - 1):
                reader.line()
            line = first_line
            while block := reader.block():
                # polars is many times faster, but cannot name the line of a broken quote.
                if '"' in block:
                    cells, lines = self._quoted(
                        block, reader, line, width + 1, multiline=not layout
                    )
                else:
                    cells = self._plain(block, line, width + 1)
                    lines = cells.height
                yield cells, reader.done
                line += lines

    def _plain(self, block: str, first_line: int, width: int) -> pl.DataFrame:
        content = self.text.check(block, first_line)
        if b"\r" in content:
            content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        cells = pl.read_csv(
            content,
            has_header=False,
            separator=self.separator,
            quote_char=None,
            schema={str(column): pl.String for column in range(width)},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )
        return numbered(cells, first_line)

    def _quoted(
        self, block: str, reader: Reader, first_line: int, width: int, *, multiline: bool
    ) -> tuple[pl.DataFrame, int]:
        """Also gives the number of lines read: a cell may run past the end of the block."""
        lines = io.StringIO(block, newline="").readlines()
        rows, starts = [], []
        padding, position = [""] * width, 0

        def feed() -> Iterator[str]:
            nonlocal position
            while position == start or multiline:
                if position == len(lines):
                    lines.append(reader.line())
                position += 1
                if not lines[position - 1]:
                    return
                yield lines[position - 1]

        records = self._rows(feed(), strict=True)
        while (start := position) < len(lines):
            error = None
            try:
                row = next(records)
            except csv.Error:
                row, position = lines[start].rstrip("\r\n").split(self.separator), start + 1
                records = self._rows(feed(), strict=True)
                # Many files with tabs have no quoting: a quote there is part of a name.
                error = None if self.separator == "\t" else _BROKEN_QUOTE
            except StopIteration:
                break
            rows.append([error, *row, *padding][: width + 1])
            starts.append(first_line + start)
        self.text.check("".join(lines), first_line)
        schema = dict.fromkeys(["error", *map(str, range(width))], pl.String)
        cells = pl.DataFrame(rows, schema, orient="row")
        return cells.with_columns(line=pl.Series(starts, dtype=pl.Int64)), len(lines)

    def _rows(self, lines: Iterator[str], *, strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
