"""The commands that run the service: demo, serve, worker and keys."""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from wherenext.app.runtime.signals import exit_at_once, limit_shutdown, on_stop


def demo(
    port: Annotated[int, Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 8000,
    reset: Annotated[
        bool, Option("--reset", help="Forget what earlier runs of the demo stored.")
    ] = False,
    load: Annotated[
        bool,
        Option("--load", help="Put the city into your own, empty service; do not serve."),
    ] = False,
) -> None:
    """Generate a city, train on it, and serve it from a data folder of its own."""
    from wherenext.app.demo.run import load_city, serve_demo
    from wherenext.app.problem import Problem
    from wherenext.app.runtime.progress import progress_bar
    from wherenext.app.settings import Settings

    if not load:
        return serve_demo(port, reset=reset)
    if reset:
        raise Problem("--reset is for the demo's own folder, so it does not go with --load.")
    with progress_bar() as progress:
        load_city(Settings(), progress)
    print("The made-up city is loaded and trained. Try the user `user7`.")


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, Option(min=1, help="Serving processes; one per core.")] = 1,
    retrain: Annotated[bool, Option(help="Run the retraining worker too.")] = True,
) -> None:
    """Serve the API and the console."""
    on_stop(exit_at_once)
    from wherenext.app.api.server import run
    from wherenext.app.settings import Settings

    run(Settings(), host, port, workers, retrain)


def worker(
    heartbeat: Annotated[
        Path | None, Option(help="Touch this file while healthy, for a health check.")
    ] = None,
) -> None:
    """Run the retraining worker alone.

    It trains when data first arrives or has grown by half, on the schedule, and on
    POST /admin/retrain. Several may run: one trains at a time.
    """
    on_stop(exit_at_once)
    from wherenext.app.database.engine import Database
    from wherenext.app.jobs.worker import Worker
    from wherenext.app.runtime.logs import configure_logs
    from wherenext.app.settings import Settings

    settings = Settings()
    configure_logs(settings)
    with closing(Database.open(settings)) as database:
        signals: list[int] = []
        on_stop(lambda number, _: signals.append(number))
        with Worker(settings, database, heartbeat).in_background():
            # Wakes often: a signal that another thread takes does not end a wait in this one.
            while not signals:
                time.sleep(0.1)
            limit_shutdown()


def keys(
    role: Annotated[
        Literal["api", "admin"] | None,
        Argument(help="Print only this key, for use in a script.", show_default=False),
    ] = None,
    rotate: Annotated[
        Literal["api", "admin"] | None, Option(help="Replace this key with a new one.")
    ] = None,
    grace_hours: Annotated[
        float, Option(min=0, max=8760, help="How long a replaced key still works.")
    ] = 24,
) -> None:
    """Show the API keys, or rotate one with no downtime."""
    from wherenext.app.database.clock import as_datetime
    from wherenext.app.database.engine import Database
    from wherenext.app.keys import store
    from wherenext.app.settings import Settings

    settings = Settings()
    with closing(Database.open(settings)) as database:
        if rotate:
            store.rotate(settings, database, rotate, grace_seconds=grace_hours * 3600)
        if role:
            print(store.current_key(settings, database, role))
            return
        for key in store.valid_keys(settings, database):
            line = f"{key.role:<6} {key.key}"
            if key.expires_at is not None:
                line += f"  (replaced; works until {as_datetime(key.expires_at):%F %H:%M} UTC)"
            print(line)
