"""The commands that make and use a model: train and recommend."""

from contextlib import closing
from json import dumps
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def train(
    tune: Annotated[
        bool, Option("--tune", help="Search for better settings first, and keep them.")
    ] = False,
    budget: Annotated[
        float, Option(min=1, max=604_800, metavar="SECONDS", help="How long --tune searches.")
    ] = 600,
    forget_tuning: Annotated[
        bool, Option("--forget-tuning", help="Drop the settings that --tune kept.")
    ] = False,
) -> None:
    """Train on the database, and publish the model if it passes the quality gate."""
    from wherenext.app.database.engine import Database
    from wherenext.app.jobs.result import store_tuning, stored_tuning
    from wherenext.app.jobs.runner import train_now
    from wherenext.app.models.registry import find_version
    from wherenext.app.runtime.progress import progress_bar
    from wherenext.app.settings import Settings

    settings = Settings()
    with closing(Database.open(settings)) as database:
        if forget_tuning:
            with database.exclusive() as connection:
                store_tuning(connection, {})
        with progress_bar() as progress:
            job = train_now(settings, progress, tune_seconds=budget if tune else None)
        with database.read() as connection:
            metrics = find_version(connection, str(job.version)).metrics
            tuned = stored_tuning(connection)

    size = "{checkins:,} check-ins by {users:,} users at {pois:,} places".format(**metrics)
    print(f"Trained on {size} in {metrics['seconds']:.0f} s.")
    if metrics["recall_at_20"] is not None:
        recall = "{recall_at_20:.3f} ({0:.3f} to {1:.3f})".format(
            *metrics["recall_at_20_interval"], **metrics
        )
        popular = metrics["popularity_recall_at_20"]
        print(f"Recall@20 on held-out visits is {recall}; popularity gets {popular:.3f}.")
    if tune or tuned:
        print(f"Tuned settings: {dumps(tuned) if tuned else 'none beat the defaults'}")
    print(f"Published {job.version}. {job.reason or ''}".rstrip())


def recommend(
    user_id: Annotated[
        str | None, Argument(help="Whose list. Leave it out for everyone's.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write to a .csv or .jsonl file.")
    ] = None,
    k: Annotated[int, Option("--k", "-k", help="Places in each list.")] = 10,
    lat: Annotated[float | None, Option(help="With --lon: favour what is close.")] = None,
    lon: float | None = None,
    radius_km: Annotated[float | None, Option(help="Only this close.")] = None,
    bbox: Annotated[str | None, Option(metavar="W,S,E,N", help="Only this box.")] = None,
    region: Annotated[str | None, Option(help="Only this region.")] = None,
    category: Annotated[list[str] | None, Option(help="Only these. Repeatable.")] = None,
    exclude_category: Annotated[list[str] | None, Option(help="Repeatable.")] = None,
    exclude: Annotated[list[str] | None, Option(help="A place's id. Repeatable.")] = None,
    group: Annotated[list[str] | None, Option(help="Only these groups. Repeatable.")] = None,
    tag: Annotated[list[str] | None, Option(help="Only with all of these. Repeatable.")] = None,
    max_price: Annotated[int | None, Option(help="From 1 to 4.")] = None,
    at: Annotated[str | None, Option(help="The time that the list is for, or now.")] = None,
    max_per_chain: Annotated[int, Option(help="In any ten in a row; 0 for no limit.")] = 1,
    strategy: Annotated[str | None, Option(help="popular ignores the user's taste.")] = None,
    include_closed: Annotated[
        bool, Option("--include-closed", help="Also what is closed then.")
    ] = False,
    include_unlisted: Annotated[
        bool, Option("--include-unlisted", help="Also errands and the like.")
    ] = False,
    include_visited: Annotated[
        bool, Option("--include-visited", help="Also list places already visited.")
    ] = False,
    diversity: Annotated[float | None, Option(help="From 0 to 1.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print what the API would answer.")] = False,
) -> None:
    """Print one user's recommendations, or write everyone's to a file."""
    given = {name: value for name, value in locals().items() if value is not None}

    from pydantic import ValidationError

    from wherenext.app.problem import Problem
    from wherenext.app.recommendations.offline import as_table, recommend_offline, write_lists
    from wherenext.app.recommendations.params import RecommendParams
    from wherenext.app.settings import Settings

    try:
        params = RecommendParams.model_validate(given, extra="ignore")
    except ValidationError as invalid:
        error = invalid.errors()[0]
        flags = [f"--{name}: ".replace("_", "-") for name in error["loc"][:1]]
        raise Problem("".join([*flags, error["msg"]])) from None
    if not (user_id or output):
        raise Problem("Name a user, or pass --output FILE to write everyone's lists.")

    lists = recommend_offline(Settings(), params, user_id)
    if output:
        print(f"Wrote {write_lists(lists, output):,} lists to {output}.")
    else:
        [one] = lists
        print(one.decode() if as_json else as_table(one))
