"""Times as the tables hold them: Unix microseconds."""

import time
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator

SECOND = 1_000_000
DAY = 86_400 * SECOND


def now() -> int:
    return time.time_ns() // 1000


def to_micros(moment: datetime) -> int:
    return (moment - as_datetime(0)) // timedelta(microseconds=1)


def as_datetime(microseconds: int) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds)


# A field of a response that is filled from such a column.
StoredTime = Annotated[
    datetime, BeforeValidator(lambda time: as_datetime(time) if isinstance(time, int) else time)
]
