"""Looks up many values at once, within the databases' limits on parameters."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import BindParameter, Connection, Executable, bindparam

# Write `column.in_(WANTED)` in the statement.
WANTED: BindParameter[Any] = bindparam("wanted", expanding=True)
_VALUES_PER_STATEMENT = 5000


def look_up(
    connection: Connection, statement: Executable, wanted: Collection[object], **parameters: object
) -> Iterator[Any]:
    for some in in_parts(wanted):
        yield from connection.execute(statement, {"wanted": some, **parameters}).all()


def in_parts(wanted: Collection[object]) -> Iterator[list[object]]:
    values = list(wanted)
    for start in range(0, len(values), _VALUES_PER_STATEMENT):
        yield values[start : start + _VALUES_PER_STATEMENT]
