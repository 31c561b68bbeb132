"""`wherenext train`"""

import json
from contextlib import closing
from typing import Annotated

import typer


def command(
    tune: Annotated[
        bool, typer.Option("--tune", help="Search for better settings first, and keep them.")
    ] = False,
    budget: Annotated[
        float, typer.Option(min=1, max=604_800, metavar="SECONDS", help="How long --tune searches.")
    ] = 600,
    forget_tuning: Annotated[
        bool, typer.Option("--forget-tuning", help="Drop the settings that --tune kept.")
    ] = False,
) -> None:
    """Train on the database, and publish the model if it passes the quality gate."""
    from app.database.database import Database
    from app.jobs.train_now import train_now
    from app.jobs.tuning import store_changes, stored_changes
    from app.progress_bars import progress_bar
    from app.settings import Settings
    from app.versions.versions import find_version

    settings = Settings()
    with closing(Database.open(settings)) as database:
        if forget_tuning:
            with database.exclusive() as connection:
                store_changes(connection, {})
        with progress_bar() as progress:
            job = train_now(settings, progress, tune_seconds=budget if tune else None)
        with database.read() as connection:
            metrics = find_version(connection, str(job.version)).metrics
            tuned = stored_changes(connection)

    size = "{checkins:,} check-ins by {users:,} users at {pois:,} places".format(**metrics)
    print(f"Trained on {size} in {metrics['seconds']:.0f} s.")
    if metrics["recall_at_20"] is not None:
        recall = "{recall_at_20:.3f}; popularity gets {popularity_recall_at_20:.3f}"
        print(f"Recall@20 on held-out visits is {recall.format(**metrics)}.")
    if tune or tuned:
        print(f"Tuned settings: {json.dumps(tuned) if tuned else 'none beat the defaults'}")
    print(f"Published {job.version}. {job.reason or ''}".rstrip())
