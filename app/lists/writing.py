"""Lists as a table in a terminal, or as a file."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import orjson

from app.problem import Problem

_LISTS_AT_ONCE = 2000
_COLUMNS = {
    "user_id": str,
    "rank": int,
    "poi_id": str,
    "name": str,
    "category": str,
    "lat": float,
    "lon": float,
    "score": float,
    "distance_km": float,
    "reason": str,
    "strategy": str,
}


def as_table(json: bytes) -> str:
    answer = orjson.loads(json)
    rows = [
        [
            _printable(text or "")
            for text in (item["poi_id"], item["name"], item["category"], item["reason"]["text"])
        ]
        for item in answer["items"]
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"Strategy: {answer['strategy']}. Model: {answer['model_version'] or 'none yet'}."]
    for rank, row in enumerate(rows, 1):
        lines.append(f"{rank:3}  {'  '.join(map(str.ljust, row, widths))}".rstrip())
    return "\n".join(lines)


def write_lists(lists: Iterator[bytes], path: Path) -> int:
    """Returns how many it wrote. The file appears whole or not at all."""
    write = {".csv": _write_csv, ".jsonl": _write_lines}.get(path.suffix.lower())
    if write is None:
        raise Problem("--output must end in .csv or .jsonl.")
    partial, count = path.with_name(f"{path.name}.partial"), 0
    try:
        with partial.open("wb") as file:
            while some := list(islice(lists, _LISTS_AT_ONCE)):
                write(some, file)
                count += len(some)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return count


def _write_lines(lists: list[bytes], file: BinaryIO) -> None:
    file.writelines(json + b"\n" for json in lists)


def _write_csv(lists: list[bytes], file: BinaryIO) -> None:
    import polars as pl

    from app.exporting.folder import escaped

    rows = [
        answer | item | {"rank": rank, "reason": item["reason"]["text"]}
        for answer in map(orjson.loads, lists)
        for rank, item in enumerate(answer["items"], 1)
    ]
    table = pl.from_dicts(rows, schema=_COLUMNS).with_columns(escaped(pl.col(pl.String)))
    file.write(table.write_csv(include_header=file.tell() == 0).encode())


def _printable(text: str) -> str:
    """A name must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
