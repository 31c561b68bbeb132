"""A text file, in blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from app.importing.formats.grid import unzipped
from app.problem import Problem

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
