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
    values = list(wanted)
    for start in range(0, len(values), _VALUES_PER_STATEMENT):
        some = values[start : start + _VALUES_PER_STATEMENT]
        yield from connection.execute(statement, {"wanted": some, **parameters}).all()
