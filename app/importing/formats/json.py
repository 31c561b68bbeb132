"""JSON Lines, GeoJSON, and documents that hold a list of objects. All are streamed."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import ijson
import orjson
import polars as pl
import shapely

from wherenext.app.importing.formats.base import (
    BATCH_ROWS,
    HEAD_ROWS,
    MAX_LINE_CHARACTERS,
    Batch,
    Reader,
    TableReader,
    Text,
    head_of,
)
from wherenext.app.importing.schema import Layout
from wherenext.app.problem import Problem

_ERROR = "\0"
# OpenStreetMap has some thousands in one city.
_MAX_KEYS = 20_000
_MAX_DEPTH = 5000
# ijson crashes the process on a number that Python refuses.
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_WRAPPED = re.compile(
    r"(item\.)?(response\.)?(checkins\.)?(features|elements|items|checkins|places|venues|results|data)\.item"
)
_encode = json.JSONEncoder(ensure_ascii=False, default=float).encode


class Records(TableReader):
    padded = False

    def __init__(self, text: Text) -> None:
        self.text, self.path = text, _path_to_records(text.start())
        self.description = "JSON Lines" if self.path is None else "JSON"
        self.unit = "line" if self.path is None else "record"
        # Any record may be the first to have a key such as `private`.
        keys: dict[str, Any] = {}
        for _, record, _ in self._records():
            keys |= record
            if len(keys) > _MAX_KEYS:
                raise Problem(f"{text.path} has more than {_MAX_KEYS:,} different keys.")
        self.keys = [key for key in keys if key != _ERROR]
        first = islice(self._records(), HEAD_ROWS)
        rows = ((line, [_cell(record.get(key)) for key in self.keys]) for line, record, _ in first)
        self.head = head_of([(0, self.keys), *rows])

    def batches(
        self, first_line: int, width: int, layout: Layout | None, wanted: Collection[int]
    ) -> Iterator[Batch]:
        keys = [*(self.keys[column] for column in wanted), _ERROR]
        schema = dict.fromkeys([*map(str, wanted), "error"], pl.String)
        rows = (([_cell(r.get(key)) for key in keys], n, done) for n, r, done in self._records())
        while batch := list(islice(rows, BATCH_ROWS // 4)):
            cells, lines, done = zip(*batch, strict=True)
            frame = pl.DataFrame(cells, schema, orient="row")
            yield frame.with_columns(line=pl.Series(lines)), done[-1]

    def _records(self) -> Iterator[tuple[int, dict[str, Any], float]]:
        with self.text.open() as reader:
            values = _lines(reader) if self.path is None else _Document(reader).items(self.path)
            done = 0.0
            for number, value in values:
                done = done if number % 1000 else reader.done
                yield number, _record(value), done


def _lines(reader: Reader) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(iter(reader.line, ""), 1):
        reader.text.check(line, number)
        # This also strips the separator that starts each line of a GeoJSON sequence.
        if line := line.strip():
            try:
                if "\\ud" in line or "\\uD" in line:
                    orjson.loads(line)  # refuses half of a surrogate pair
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                yield number, {_ERROR: f"{line[:200]!r} is not JSON"}


class _Document:
    """Feeds ijson, and stops it before one record takes all the memory."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self.line, self.size, self.depth = reader, 1, 0, 0

    def read(self, size: int) -> bytes:
        text = self.reader.stream.read(size)
        text += self.reader.stream.read(6) if re.search(r'"(: ?(Na?)?)?$', text[-6:]) else ""
        block = self.reader.text.check(text, self.line)
        self.line, self.size = self.line + block.count(b"\n"), self.size + len(block)
        self.depth += sum(map(block.count, b"[{")) - sum(map(block.count, b"]}"))
        if self.size > MAX_LINE_CHARACTERS or self.depth > _MAX_DEPTH:
            raise ijson.JSONError(f"a record is over {MAX_LINE_CHARACTERS:,} bytes, or too deep")
        if b"0" * 2000 in block.translate(_ZEROS):
            raise ijson.JSONError("a number is far too large")
        # Python writes a gap as NaN, and a GeoJSON sequence has a separator: neither is JSON.
        return re.sub(rb'":(?<!\\":) ?NaN', b'":null', block).replace(b"\x1e", b" ")

    def items(self, path: str) -> Iterator[tuple[int, Any]]:
        for numbered in enumerate(ijson.items(self, path, multiple_values=True, buf_size=8192), 1):
            self.size = self.depth = 0
            yield numbered


def _path_to_records(start: str) -> str | None:
    """As ijson writes it, and None for JSON Lines."""
    start = start.replace("\x1e", " ").lstrip()
    outer, has_id = "item." if start[0] == "[" else "", False
    with suppress(ijson.JSONError):
        for path, event, _ in ijson.parse(
            start.encode(errors="replace"), buf_size=1024, use_float=True
        ):
            # An object with an id is a record itself, whatever lists it holds.
            has_id |= bool(re.fullmatch(rf"{outer}\w*(?i:id)", path))
            is_list = event == "start_map" and _WRAPPED.fullmatch(path)
            if is_list and (not has_id or "features" in path):
                return path
            if (event == "end_map" and path == outer[:-1]) or len(path) > 1000:
                break
    first_line = start.partition("\n")[0].strip()
    return "item" if outer else None if first_line.endswith("}") or "}\n{" in start else ""


def _record(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {_ERROR: "it is not a JSON object"}
    if value.get("type") != "Feature" and not value.keys() >= {"geometry", "properties"}:
        return _flatten(value, {})
    properties = value.get("properties")
    record = {"id": value["id"]} if "id" in value else {}
    _flatten(properties if isinstance(properties, dict) else {}, record)
    match geometry := value.get("geometry"):
        case None:
            return record
        case {"type": "Point", "coordinates": [lon, lat, *_]}:
            pass
        case _:
            try:
                [(lon, lat)] = shapely.from_geojson(_encode(geometry)).point_on_surface().coords
            except (shapely.errors.ShapelyError, ValueError, RecursionError):
                return record | {_ERROR: "its geometry is not valid GeoJSON"}
    return record | {"lon": lon, "lat": lat}


def _flatten(values: dict[str, Any], record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{"venue": {"id": 7}}` has the column `venue.id`."""
    for key, value in values.items():
        nested = type(value) is dict and prefix.count(".") < 2
        if nested:
            _flatten(value, record, f"{prefix}{key}.")
        if not nested or key == "attributes":
            record[prefix + key] = value
    return record


def _cell(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    # As in Parquet, a float may be a whole number, or NaN for a gap.
    text = _encode(value) if isinstance(value, list | dict) else str(value).lower()
    return None if text == "nan" else text.removesuffix(".0")
