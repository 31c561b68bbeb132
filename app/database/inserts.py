"""Inserts many rows in few statements, each of which lets go of the interpreter's lock once."""

from collections.abc import Sequence

from sqlalchemy import Connection, Table

# Well inside the databases' limits on parameters.
_MOST_ROWS = 512


def insert_values(
    connection: Connection, table: Table, columns: Sequence[str], values: Sequence[object]
) -> None:
    """`values` has the cells of the first row, then those of the second, and so on."""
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
