"""Column types that are plain text or integers to bulk copies, and values to everything else."""

from datetime import datetime
from typing import Any

import orjson
from sqlalchemy import BigInteger, Text, TypeDecorator

from wherenext.app.database.clock import as_datetime, to_micros


class JsonText(TypeDecorator[Any]):
    """A list or an object. An empty one is stored as null."""

    impl, cache_ok, python_type = Text, True, str

    def process_bind_param(self, value: Any, _dialect: Any) -> str | None:
        return orjson.dumps(value).decode() if value else None

    def process_result_value(self, value: str | None, _dialect: Any) -> Any:
        return value and orjson.loads(value)


class Instant(TypeDecorator[datetime]):
    """Unix microseconds."""

    impl, cache_ok, python_type = BigInteger, True, int

    def process_bind_param(self, value: datetime | None, _dialect: Any) -> int | None:
        return None if value is None else to_micros(value)

    def process_result_value(self, value: int | None, _dialect: Any) -> datetime | None:
        return None if value is None else as_datetime(value)
