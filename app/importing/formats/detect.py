"""Tells a file's format by its first bytes, whatever it is called."""

import codecs
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile

import fastexcel
import ijson
import polars as pl

from wherenext.app.importing.formats.base import TableReader, Text, unzipped
from wherenext.app.importing.formats.binary import Parquet, Sheet, open_workbook
from wherenext.app.importing.formats.delimited import SEPARATORS, Delimited
from wherenext.app.importing.formats.json import Records
from wherenext.app.importing.options import ImportOptions
from wherenext.app.problem import Problem

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DAMAGE = (
    EOFError,
    UnicodeError,
    zlib.error,
    fastexcel.FastExcelError,
    pl.exceptions.ComputeError,
    ijson.JSONError,
    RecursionError,
    BadZipFile,
    ArithmeticError,
)


def readers_of(path: Path, options: ImportOptions) -> list[TableReader]:
    """Every way in which the file might be a table."""
    if path.is_dir():
        # Spark and Hive leave files such as _SUCCESS beside the parts.
        files = sorted(file for file in path.rglob("[!._]*") if file.is_file())
        if not (parts := [f for f in files if not f.suffix or f.suffix.endswith("parquet")]):
            raise Problem(f"{path} is not an export or a folder of Parquet. Name the files in it.")
        return [Parquet(parts)]
    if path.exists() and not path.is_file():
        raise Problem(f"{path} is not a plain file. Save the data to one first.")
    with unzipped(path) as (content, file):
        start = content.read(4)
        if start == b"PAR1":
            return [Parquet([path if content is file else start + content.read()])]
        if start in _WORKBOOKS:
            workbook = open_workbook(start + content.read())
            names = [options.sheet] if options.sheet else workbook.sheet_names
            return [Sheet(workbook, name) for name in names]
    text = Text(path, _encoding(path, start, options.encoding))
    if text.start()[:100].count("\0") > 2:
        raise Problem(
            f"{path} is not {text.encoding} text, Parquet or xlsx. "
            "If it is text, name its encoding, such as --encoding utf-16-le."
        )
    if re.match(r"\s*(\[\s*)?\{", text.start()):
        return [Records(text)]
    return [Delimited(text, separator) for separator in SEPARATORS]


def _encoding(path: Path, start: bytes, named: str | None) -> str:
    """The flag covers every file of an import, so one that shows its own encoding keeps it."""
    if start in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE):
        return "UTF-32"
    if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "UTF-16"
    if named is None:
        return "UTF-8"
    with unzipped(path) as (content, _), suppress(UnicodeDecodeError):
        blocks = codecs.iterdecode(iter(lambda: content.read(1 << 20), b""), "utf-8")
        if False in {block.isascii() for block in blocks}:
            return "UTF-8"
    return named


@contextmanager
def wrap_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        if "LogicalType" in cause:
            cause = "its geometry has Parquet's own type. Save it as GeoParquet 1.1, with WKB"
        raise Problem(f"{path} cannot be read: {cause.rstrip('.')}.") from error
