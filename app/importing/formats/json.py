"""JSON Lines, a JSON array of objects, and GeoJSON."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson

from wherenext.app.importing.formats.base import (
    BATCH_ROWS,
    HEAD_ROWS,
    MAX_COLUMNS,
    Batch,
    TableReader,
    Text,
    frame_of,
    head_of,
)
from wherenext.app.importing.schema import Layout
from wherenext.app.problem import Problem

_decode = json.loads
_ERROR = "\0"


class Records(TableReader):
    padded = False

    def __init__(self, text: Text) -> None:
        self.text = text
        self.document = _whole_document(text)
        self.description = "JSON Lines" if self.document is None else "JSON"
        self.unit = "line" if self.document is None else "record"
        # Any record may be the first to have a key such as `private`.
        keys: dict[str, Any] = {}
        for _, record, _ in self._records():
            keys |= record
            if len(keys) > MAX_COLUMNS:
                raise Problem(f"{text.path} has more than {MAX_COLUMNS} different keys.")
        self.keys = [key for key in keys if key != _ERROR]
        first = islice(self._records(), HEAD_ROWS)
        rows = ((line, list(map(record.get, self.keys))) for line, record, _ in first)
        self.head = head_of([(0, self.keys), *rows])

    def batches(self, first_line: int, width: int, layout: Layout | None) -> Iterator[Batch]:
        records = self._records()
        while batch := list(islice(records, BATCH_ROWS // 4)):
            rows = [list(map(record.get, self.keys)) for _, record, _ in batch]
            errors = {line: record[_ERROR] for line, record, _ in batch if _ERROR in record}
            yield (
                frame_of(rows, [line for line, _, _ in batch], errors, len(self.keys)),
                batch[-1][2],
            )

    def _records(self) -> Iterator[tuple[int, dict[str, Any], float]]:
        if self.document is not None:
            for number, value in enumerate(self.document, 1):
                yield number, _record(value), number / len(self.document)
            return
        with self.text.open() as reader:
            done = 0.0
            for number, line in enumerate(iter(reader.line, ""), 1):
                self.text.check(line, number)
                done = done if number % 1000 else reader.done
                try:
                    if "\\ud" in line or "\\uD" in line:
                        orjson.loads(line)  # refuses half of a surrogate pair
                    if line.strip():
                        yield number, _record(_decode(line)), done
                except (ValueError, RecursionError):
                    yield number, {_ERROR: f"{line.strip()[:200]!r} is not JSON"}, done


def _whole_document(text: Text) -> list | None:
    """The records of a file that is one array or FeatureCollection, and None for JSON Lines."""
    start = text.start().lstrip()
    first_line = start.partition("\n")[0].strip()
    lines = first_line.startswith("{") and (first_line.endswith("}") or "}\n{" in start)
    if lines and '"FeatureCollection"' not in first_line:
        return None
    with text.open() as reader:
        content = reader.stream.read()
    text.check(content, 1)
    try:
        document = _decode(content)
    except (ValueError, RecursionError) as error:
        raise Problem(f"{text.path} is not JSON: {error}.") from None
    records = document.get("features", [document]) if isinstance(document, dict) else document
    return records if isinstance(records, list) else [records]


def _record(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {_ERROR: "it is not a JSON object"}
    if value.get("type") != "Feature":
        return _flat(value)
    properties = value.get("properties")
    record = _flat({"id": value.get("id")} | (properties if isinstance(properties, dict) else {}))
    match value.get("geometry"):
        case {"type": "Point", "coordinates": [lon, lat, *_]}:
            others = {k: v for k, v in record.items() if k.lower() not in ("lon", "lat")}
            return others | {"lon": str(lon), "lat": str(lat)}
        case None:
            return record
    return record | {_ERROR: "its geometry is not a Point"}


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{"venue": {"id": 7}}` has the column `venue.id`."""
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, str) or value is None:
            cells[prefix + key] = value
        elif isinstance(value, dict) and key != "attributes":
            cells |= _flat(value, f"{prefix}{key}.") if prefix.count(".") < 2 else {}
        else:
            cells[prefix + key] = json.dumps(value).removesuffix(".0")
    return cells
