"""Recommendations for the command line, as a table or a file. They leave no impressions."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import orjson
from sqlalchemy import select
from tqdm import tqdm

from wherenext.app.database.engine import Database
from wherenext.app.database.tables import users
from wherenext.app.models.loader import ModelLoader
from wherenext.app.problem import Problem
from wherenext.app.recommendations.params import ListParams
from wherenext.app.recommendations.service import RecommendationService
from wherenext.app.runtime.redis_client import OptionalRedis
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore

_USERS_AT_ONCE = 256


def recommend_offline(
    settings: Settings, params: ListParams, user_id: str | None
) -> Iterator[bytes]:
    """The JSON of one user's list, or of every user's."""
    with (
        closing(Database.open(settings)) as database,
        ThreadPoolExecutor(1) as thread,
        asyncio.Runner() as runner,
    ):
        model_loader = ModelLoader(database, ModelStore(settings.model_location))
        runner.run(model_loader.refresh())
        lists = RecommendationService(settings, database, model_loader, OptionalRedis(None), thread)
        runner.run(lists.start())
        user_ids = _everyone(database) if user_id is None else [user_id]
        with tqdm(total=len(user_ids), unit=" users", delay=1, leave=False, disable=None) as bar:
            for start in range(0, len(user_ids), _USERS_AT_ONCE):
                some = user_ids[start : start + _USERS_AT_ONCE]
                results = runner.run(lists.respond_to_each(params, some))
                for id, result in zip(some, results, strict=True):
                    yield result.response.body(user_id=id)
                bar.update(len(some))


def _everyone(database: Database) -> list[str]:
    with database.read() as connection:
        return list(connection.scalars(select(users.c.user_id).order_by(users.c.key)))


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
    response = orjson.loads(json)
    rows = [
        [
            _printable(text or "")
            for text in (item["poi_id"], item["name"], item["category"], item["reason"]["text"])
        ]
        for item in response["items"]
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"Strategy: {response['strategy']}. Model: {response['model_version'] or 'none yet'}."]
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

    from wherenext.app.exporting.format import escaped

    rows = [
        response | item | {"rank": rank, "reason": item["reason"]["text"]}
        for response in map(orjson.loads, lists)
        for rank, item in enumerate(response["items"], 1)
    ]
    table = pl.from_dicts(rows, schema=_COLUMNS).with_columns(escaped(pl.col(pl.String)))
    file.write(table.write_csv(include_header=file.tell() == 0).encode())


def _printable(text: str) -> str:
    """A name must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
