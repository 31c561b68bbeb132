"""Serves the made-up city from a folder of its own."""

import shutil
import socket
import threading
import time
from contextlib import closing

from platformdirs import user_cache_path

from app.console.demo_key import new_demo_key
from app.database.database import Database
from app.demo.loading import load_city
from app.demo.venues import OFFICE, TRANSIT
from app.http.server import run
from app.problem import Problem
from app.progress_bars import progress_bar
from app.settings import Settings, forget_environment
from app.versions.versions import active_and_pinned

_HOST = "127.0.0.1"
_WELCOME = """\
Open the console: {url}

Or paste these into another terminal.

  # Where should user7 go, and why?
  curl '{url}/users/user7/recommendations?k=3'

  # Where will they go next?
  curl '{url}/users/user7/next?k=3'

  # Coffee within 500 m of here
  curl '{url}/users/user7/recommendations?k=3&{here}&radius_km=0.5&category=Coffee+Shop'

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
        unlisted_categories=[OFFICE.name, TRANSIT.name],
        log_level="warning",
    )
    if reset and settings.data_dir.exists():
        shutil.rmtree(settings.data_dir)
    if not _has_model(settings):
        with progress_bar() as progress:
            load_city(settings, progress)
    welcome = _WELCOME.format(
        url=f"http://{_HOST}:{port}",
        here="lat=46.005&lon=-8.002",
        key=key.get_secret_value(),
        folder=settings.data_dir,
    )
    threading.Thread(target=_print_once_serving, args=(welcome, port), daemon=True).start()
    run(settings, _HOST, port)


def _has_model(settings: Settings) -> bool:
    with closing(Database.open(settings)) as database, database.read() as connection:
        return active_and_pinned(connection)[0] is not None


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _print_once_serving(text: str, port: int) -> None:
    while not _is_listening(port):
        time.sleep(0.05)
    print(text, flush=True)
