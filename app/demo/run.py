"""Loads the made-up city into a service, and serves it from a folder of its own."""

import csv
import shutil
import socket
import threading
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path
from sqlalchemy import Connection, func, select

from wherenext.app.api.server import run
from wherenext.app.console.routes import new_demo_key
from wherenext.app.database.clock import DAY
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import checkins, pois
from wherenext.app.demo.city import DAYS, write_city
from wherenext.app.fields import EARLIEST_TIME
from wherenext.app.importing.importer import import_files
from wherenext.app.jobs.runner import train_now
from wherenext.app.models.registry import active_and_pinned
from wherenext.app.problem import Problem
from wherenext.app.runtime.progress import progress_bar
from wherenext.app.settings import Settings, forget_environment
from wherenext.training.config import Progress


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
        ours = {(row["poi_id"], row["category"], row["region"]) for row in csv.DictReader(file)}
    stored = select(pois.c.poi_id, pois.c.category, pois.c.region).limit(len(ours) + 1)
    return not ours.issuperset(map(tuple, connection.execute(stored)))


def _last_day(connection: Connection) -> date:
    """Today, or the day that an earlier load chose, so that no check-in is stored twice."""
    first = connection.scalar(select(func.min(checkins.c.time)))
    if first is None:
        return datetime.now(UTC).date()
    return EARLIEST_TIME.date() + timedelta(days=first // DAY + DAYS)


_HOST = "127.0.0.1"
_WELCOME = """\
Open the console: {url}

Or paste these into another terminal.

  # Where should user7 go, and why?
  curl '{url}/users/user7/recommendations?k=3'

  # Where will they go next?
  curl '{url}/users/user7/next?k=3'

  # Coffee within 500 m of here, open on a Saturday morning
  curl '{url}/users/user7/recommendations?k=3&{here}&radius_km=0.5&category=Coffee+Shop&{saturday}'

  # Someone new checks in, and has a list of their own at once
  curl {url}/checkins -H 'Content-Type: application/json' -d '{{"user_id": "me", "poi_id": "p22"}}'
  curl '{url}/users/me/recommendations?k=3'

  # Admin routes need this run's key
  curl -X POST {url}/admin/retrain -H 'Authorization: Bearer {key}'

API docs: {url}/docs
The city is made up, and kept in {folder}. Ctrl+C stops the demo."""


def serve_demo(port: int, *, reset: bool) -> None:
    if _is_listening(port):
        raise Problem(f"Port {port} is in use. Pass another --port.")
    forget_environment()
    key = new_demo_key()
    settings = Settings(
        data_dir=user_cache_path("wherenext") / "demo",
        demo=True,
        admin_key=key,
        log_level="warning",
    )
    if reset and settings.data_dir.exists():
        shutil.rmtree(settings.data_dir)
    with closing(Database.open(settings)) as database, database.read() as connection:
        active, _ = active_and_pinned(connection)
    if active is None:
        with progress_bar() as progress:
            load_city(settings, progress)
    welcome = _WELCOME.format(
        url=f"http://{_HOST}:{port}",
        saturday=f"at={date.today() + timedelta((5 - date.today().weekday()) % 7)}T10:00Z",
        here="lat=46.005&lon=-8.002",
        key=key.get_secret_value(),
        folder=settings.data_dir,
    )
    threading.Thread(target=_print_once_serving, args=(welcome, port), daemon=True).start()
    run(settings, _HOST, port)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _print_once_serving(text: str, port: int) -> None:
    while not _is_listening(port):
        time.sleep(0.05)
    print(text, flush=True)
