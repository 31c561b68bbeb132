"""Statements over many values, in chunks that fit the databases' limits on parameters."""

from collections.abc import Collection, Iterator, Sequence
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
    mark, width = "?" if connection.dialect.name == "sqlite" else "%s", len(columns)
    start, row = 0, f"({','.join([mark] * width)})"
    while left := (len(values) - start) // width:
        # Powers of two, since the driver keeps every statement that it has compiled.
        count = min(_MOST_ROWS, 1 << (left.bit_length() - 1))
        statement = (
            f"INSERT INTO {table.name} ({','.join(columns)}) VALUES {','.join([row] * count)}"
        )
        connection.exec_driver_sql(statement, tuple(values[start : start + count * width]))
        start += count * width
