"""Times the importer beside pandas: python -m benchmarks.files.import_speed DIR [--postgresql URL].

DIR holds checkins.csv and pois.csv. Each run starts on empty tables with the same indexes and
durability. With --postgresql, the runs take place in a database that is created and then dropped.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import typer
from sqlalchemy import create_engine, func, make_url, select

from wherenext.app.database.engine import Database
from wherenext.app.database.tables import checkins
from wherenext.app.importing.importer import import_files
from wherenext.app.settings import Settings


def with_wherenext(database: Database, folder: Path) -> None:
    import_files(database, [folder / "checkins.csv"], folder / "pois.csv")


def with_pandas(database: Database, folder: Path) -> None:
    """Fills only the check-ins table: no users, places or visitor counts, and no checks."""
    rows = pd.read_csv(folder / "checkins.csv")
    times = pd.to_datetime(rows["timestamp"], format="ISO8601", utc=True)
    table = pd.DataFrame(
        {
            "user_key": pd.factorize(rows["user_id"])[0],
            "poi_key": pd.factorize(rows["poi_id"])[0],
            "time": times.dt.as_unit("us").astype("int64"),
        }
    )
    with database.transaction() as connection:
        # pandas is faster on SQLite's own connection than through SQLAlchemy.
        target = connection.connection.driver_connection if database.is_sqlite else connection
        table.drop_duplicates().to_sql(
            "checkins", target, if_exists="append", index=False, chunksize=100_000
        )


@contextmanager
def empty_database(postgresql: str | None) -> Iterator[Database]:
    with TemporaryDirectory() as folder, _scratch(postgresql) as url:
        settings = Settings(data_dir=Path(folder), database_url=url)
        with closing(Database.open(settings)) as database:
            yield database


@contextmanager
def _scratch(postgresql: str | None) -> Iterator[str | None]:
    if postgresql is None:
        yield None
        return
    url = make_url(postgresql).set(drivername="postgresql+psycopg")
    with create_engine(url, isolation_level="AUTOCOMMIT").connect() as server:
        server.exec_driver_sql("CREATE DATABASE import_speed")
        try:
            yield url.set(database="import_speed").render_as_string(hide_password=False)
        finally:
            server.exec_driver_sql("DROP DATABASE import_speed")


def rate(load: Callable[[Database, Path], None], folder: Path, postgresql: str | None) -> float:
    with empty_database(postgresql) as database:
        start = time.perf_counter()
        load(database, folder)
        seconds = time.perf_counter() - start
        with database.read() as connection:
            return (
                connection.execute(select(func.count()).select_from(checkins)).scalar_one()
                / seconds
            )


def main(folder: Path, postgresql: str | None = None, runs: int = 3) -> None:
    """Prints the best of the runs, which take turns."""
    pairs = [
        [rate(load, folder, postgresql) for load in (with_wherenext, with_pandas)]
        for _ in range(runs)
    ]
    ours, theirs = map(max, zip(*pairs, strict=True))
    print(f"check-ins a second: wherenext {ours:,.0f}, pandas {theirs:,.0f}: {ours / theirs:.1f}×")


if __name__ == "__main__":
    typer.run(main)
