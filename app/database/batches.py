"""Statements over many values, in chunks that fit the databases' limits on parameters."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import BindParameter, Connection, Executable, Table, bindparam

# Write `column.in_(IN_VALUES)` in the statement.
IN_VALUES: BindParameter[Any] = bindparam("wanted", expanding=True)
_VALUES_PER_STATEMENT = 5000


def execute_in_chunks(
    connection: Connection, statement: Executable, wanted: Collection[object], **parameters: object
) -> Iterator[Any]:
    for some in in_chunks(wanted):
        yield from connection.execute(statement, {"wanted": some, **parameters}).all()


def in_chunks(wanted: Collection[object]) -> Iterator[list[object]]:
    values = list(wanted)
    for start in range(0, len(values), _VALUES_PER_STATEMENT):
        yield values[start : start + _VALUES_PER_STATEMENT]


# Well inside the databases' limits on parameters.
_MOST_ROWS = 512


def insert_values(
    connection: Connection, table: Table, columns: Sequence[str], values: Sequence[object]
) -> None:
    """Inserts in few statements, each of which lets go of the interpreter's lock once.

    `values` has the cells of the first row, then those of the second, and so on.
    """
    start, width = 0, len(columns)
    while left := (len(values) - start) // width:
        # Powers of two, since the driver keeps every statement that it has compiled.
        count = min(_MOST_ROWS, 1 << (left.bit_length() - 1))
        marks = _marks(connection, count, width)
        statement = f"INSERT INTO {table.name} ({','.join(columns)}) VALUES {marks}"
        connection.exec_driver_sql(statement, tuple(values[start : start + count * width]))
        start += count * width


def select_for_rows(
    connection: Connection, statement: str, rows: Collection[tuple[object, ...]]
) -> Iterator[Any]:
    """Fills in the statement's `VALUES {rows}`. The last row may repeat, up to a power of two."""
    left = list(rows)
    while some := left[:_MOST_ROWS]:
        del left[:_MOST_ROWS]
        count = 1 << (len(some) - 1).bit_length()
        cells = tuple(chain(*some, *some[-1:] * (count - len(some))))
        marks = _marks(connection, count, len(some[0]))
        yield from connection.exec_driver_sql(statement.format(rows=marks), cells).all()


def _marks(connection: Connection, rows: int, width: int) -> str:
    mark = "?" if connection.dialect.name == "sqlite" else "%s"
    return ",".join([f"({','.join([mark] * width)})"] * rows)
