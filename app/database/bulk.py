"""Moves many rows at once between a frame and SQL, by each driver's fastest way."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl
from sqlalchemy import Column, Connection, MetaData, Select, Table, select, tuple_, update

from wherenext.app.database.batches import insert_values

_KINDS = {int: pl.Int64, float: pl.Float64, str: pl.String, bool: pl.Boolean}


def bulk_insert(connection: Connection, table: Table, rows: pl.DataFrame) -> None:
    if rows.is_empty():
        return
    if connection.dialect.name == "postgresql":
        target = f"{table.name} ({', '.join(rows.columns)})"
        text = io.BytesIO()
        # Unquoted, the text \. would end the data.
        rows.write_csv(text, include_header=False, quote_style="non_numeric")
        driver: Any = connection.connection.driver_connection
        with driver.cursor().copy(f"COPY {target} FROM STDIN (FORMAT csv)") as copy:
            copy.write(text.getbuffer())
        return
    values: list = [None] * (rows.height * rows.width)
    for number, column in enumerate(rows):
        values[number :: rows.width] = column.to_list()
    insert_values(connection, table, rows.columns, values)


def read_frame(connection: Connection, query: Select) -> pl.DataFrame:
    with connection.execute(query) as result:
        return _frame(query, result.cursor.fetchall())


def _frame(query: Select, rows: Any) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=schema_of(query.selected_columns), orient="row")


def schema_of(columns: Iterable[Any]) -> pl.Schema:
    return pl.Schema({column.name: _KINDS[column.type.python_type] for column in columns})


def select_by_keys(
    connection: Connection, query: Select, table: Table, keys: pl.DataFrame
) -> pl.DataFrame:
    """Runs the query on the rows of `table` that match a row of `keys`."""
    if keys.is_empty():
        return _frame(query, [])
    with _uploaded(connection, table, keys) as wanted:
        match = tuple_(*(table.c[name] for name in keys.columns)).in_(select(wanted))
        return read_frame(connection, query.where(match))


def bulk_update(
    connection: Connection,
    table: Table,
    rows: pl.DataFrame,
    *,
    add: Sequence[str] = (),
    **fixed: int,
) -> None:
    """Finds each row by its primary key, and sets its other columns, or adds to those named."""
    if rows.is_empty():
        return
    keys = table.primary_key.columns
    with _uploaded(connection, table, rows) as new:
        values: dict[str, Any] = {c.name: c for c in new.c if c.name not in keys} | fixed
        for name in add:
            values[name] += table.c[name]
        same = (key == new.c[key.name] for key in keys)
        connection.execute(update(table).where(*same).values(values))


@contextmanager
def _uploaded(connection: Connection, like: Table, rows: pl.DataFrame) -> Iterator[Table]:
    columns = (Column(name, like.c[name].type) for name in rows.columns)
    uploaded = Table("uploaded", MetaData(), *columns, prefixes=["TEMPORARY"])
    if connection.dialect.name == "postgresql":
        # With no statistics in mid-import, the planner would scan a whole table for each chunk.
        for plan in "hashjoin", "mergejoin", "seqscan":
            connection.exec_driver_sql(f"SET LOCAL enable_{plan} = off")
        connection.exec_driver_sql("SET LOCAL jit = off")
    uploaded.create(connection)
    bulk_insert(connection, uploaded, rows)
    yield uploaded
    uploaded.drop(connection)
