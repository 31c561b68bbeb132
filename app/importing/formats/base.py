"""What every format is read as, numbered lines of text cells; and text files, in blocks."""

import codecs
import gzip
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import polars as pl

from wherenext.app.importing.schema import Layout
from wherenext.app.problem import Problem

HEAD_ROWS = 100
BATCH_ROWS = 100_000
MAX_COLUMNS = 1000

# The cells are in the columns "0", "1", …; `line` counts from 1; `error` says why a row is
# unreadable. With it comes the share of the file that has been read.
Batch = tuple[pl.DataFrame, float]


class TableReader(ABC):
    """One way to see a file as a table: by one separator, say, or one sheet."""

    description: str
    # The first rows that are not empty, by line. Line 0 holds names that the format itself gives.
    head: dict[int, list[str]]
    unit = "line"
    # Typed by people, whose spaces around a cell mean nothing.
    padded = True

    @abstractmethod
    def batches(
        self, first_line: int, width: int, layout: Layout | None, wanted: Collection[int]
    ) -> Iterator[Batch]:
        """A padded table gives its `width` columns, or more. Others give those `wanted`."""


def numbered(cells: pl.DataFrame, first_line: int) -> pl.DataFrame:
    return cells.with_columns(
        line=pl.int_range(pl.len(), dtype=pl.Int64) + first_line, error=pl.lit(None, pl.String)
    )


def head_of(rows: Iterable[tuple[int, Sequence]]) -> dict[int, list[str]]:
    """Trims the cells, and drops empty ones at the end of a row, and empty rows."""
    head = {}
    for line, cells in rows:
        row = [(cell or "").strip() for cell in cells]
        while row and not row[-1]:
            row.pop()
        if row:
            head[line] = row
    return head


class _Unzipped(gzip.GzipFile):
    """Real data shrinks to a tenth or so. What shrinks far more would fill the memory."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(1 << 20), b""))
        check_expansion(self.tell(), self.fileobj.tell())  # type: ignore[union-attr]
        return super().read(size)

    read1 = read


def check_expansion(size: int, packed: int) -> None:
    if size > 100 * packed + (32 << 20):
        raise OSError("it expands more than 100 times. If that is real, save it as plain text")


@contextmanager
def unzipped(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The content, and the file itself, whose position tells the progress."""
    with path.open("rb") as file:
        zipped = file.peek(2).startswith(b"\x1f\x8b")
        yield cast(IO[bytes], _Unzipped(fileobj=file)) if zipped else file, file


BLOCK_CHARACTERS = 8_000_000
MAX_LINE_CHARACTERS = 10_000_000


def _as_latin1(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("latin1", _as_latin1)


@dataclass(frozen=True)
class Text:
    path: Path
    encoding: str

    @contextmanager
    def open(self, *, latin1: bool = False) -> Iterator["Reader"]:
        """Bytes that do not decode come as surrogates, for `check` to find with their line."""
        encoding = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
        errors = "latin1" if latin1 else "surrogateescape"
        with (
            unzipped(self.path) as (content, file),
            io.TextIOWrapper(content, encoding, errors, newline="") as stream,
        ):
            yield Reader(self, stream, file.tell)

    def start(self) -> str:
        with self.open() as reader:
            return reader.stream.read(200_000)

    def check(self, block: str, first_line: int) -> bytes:
        try:
            return block.encode()
        except UnicodeEncodeError as error:
            line = first_line + len(re.findall(r"\r\n?|\n", block[: error.start]))
            raise Problem(
                f"{self.path}, line {line}: the text is not {self.encoding}. Name its encoding, "
                "such as --encoding cp1252 for a file saved by Windows in Western Europe."
            ) from None


class Reader:
    def __init__(self, text: Text, stream: io.TextIOWrapper, tell: Callable[[], int]) -> None:
        self.text, self.stream, self._tell = text, stream, tell
        self._size = max(text.path.stat().st_size, 1)

    @property
    def done(self) -> float:
        return self._tell() / self._size

    def line(self) -> str:
        line = self.stream.readline(MAX_LINE_CHARACTERS)
        if len(line) == MAX_LINE_CHARACTERS:
            raise Problem(f"{self.text.path} has a line of over {len(line):,} characters.")
        return line

    def block(self) -> str:
        return self.stream.read(BLOCK_CHARACTERS) + self.line()
