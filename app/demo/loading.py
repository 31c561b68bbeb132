"""Puts the made-up city into a service, and trains on it."""

import csv
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, func, select

from app.database.clock import DAY
from app.database.database import Database
from app.database.tables import checkins, pois
from app.demo.city import DAYS, write_city
from app.importing.importer import import_files
from app.jobs.train_now import train_now
from app.limits import EARLIEST_TIME
from app.problem import Problem
from app.settings import Settings
from training.progress import Progress


def load_city(settings: Settings, progress: Progress) -> None:
    with closing(Database.open(settings)) as database:
        import_city(database, progress)
    train_now(settings, progress)


def import_city(database: Database, progress: Progress) -> None:
    """Refuses a database with other data. A second call finishes what the first one left."""
    with TemporaryDirectory() as folder:
        progress("Building the city", 0)
        with database.read() as connection:
            checkins_csv, pois_csv = write_city(Path(folder), until=_last_day(connection))
            if _holds_other_places(connection, pois_csv):
                raise Problem(
                    "This database holds other data, which the made-up city would spoil. "
                    "`wherenext demo` without --load uses a folder of its own."
                )
        import_files(database, [checkins_csv], pois_csv, progress=progress)


def _holds_other_places(connection: Connection, pois_csv: Path) -> bool:
    """Every check-in and dismissal names a place, so places tell whose data this is."""
    with pois_csv.open(encoding="utf-8", newline="") as file:
        ours = {(row["poi_id"], row["name"], row["region"]) for row in csv.DictReader(file)}
    stored = select(pois.c.poi_id, pois.c.name, pois.c.region).limit(len(ours) + 1)
    return not ours.issuperset(map(tuple, connection.execute(stored)))


def _last_day(connection: Connection) -> date:
    """Today, or the day that an earlier load chose, so that no check-in is stored twice."""
    first = connection.scalar(select(func.min(checkins.c.time)))
    if first is None:
        return datetime.now(UTC).date()
    return EARLIEST_TIME.date() + timedelta(days=first // DAY + DAYS)
