"""`wherenext worker`"""

import signal
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer


def command(
    heartbeat: Annotated[
        Path | None, typer.Option(help="Touch this file while healthy, for a health check.")
    ] = None,
) -> None:
    """Run the retraining worker alone.

    It trains when data first arrives or has grown by half, on the schedule, and on
    POST /admin/retrain. Several may run: one trains at a time.
    """
    from app.database.database import Database
    from app.jobs.worker import Worker
    from app.logs import configure_logs
    from app.settings import Settings

    settings = Settings()
    configure_logs(settings)
    with closing(Database.open(settings)) as database:
        worker = Worker(settings, database, heartbeat)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: sys.exit(0))
        with worker.in_background():
            # Wakes often: a signal that another thread takes does not end a wait in this one.
            while not worker.stop.wait(0.2):
                continue
