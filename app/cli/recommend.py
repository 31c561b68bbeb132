"""`wherenext recommend`"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    user_id: Annotated[
        str | None, typer.Argument(help="Whose list. Leave it out for everyone's.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to a .csv or .jsonl file.")
    ] = None,
    k: Annotated[int, typer.Option("--k", "-k", help="Places in each list.")] = 10,
    lat: Annotated[float | None, typer.Option(help="With --lon: favour what is close.")] = None,
    lon: float | None = None,
    radius_km: Annotated[float | None, typer.Option(help="Only this close.")] = None,
    bbox: Annotated[str | None, typer.Option(metavar="W,S,E,N", help="Only this box.")] = None,
    region: Annotated[str | None, typer.Option(help="Only this region.")] = None,
    category: Annotated[list[str] | None, typer.Option(help="Only these. Repeatable.")] = None,
    exclude_category: Annotated[list[str] | None, typer.Option(help="Repeatable.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A place's id. Repeatable.")] = None,
    include_visited: Annotated[
        bool, typer.Option("--include-visited", help="Also list places already visited.")
    ] = False,
    diversity: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print what the API would answer.")] = False,
) -> None:
    """Print one user's recommendations, or write everyone's to a file."""
    given = {name: value for name, value in locals().items() if value is not None}

    from pydantic import ValidationError

    from app.lists.offline import answer_offline
    from app.lists.questions import Recommend
    from app.lists.writing import as_table, write_lists
    from app.problem import Problem
    from app.settings import Settings

    try:
        question = Recommend.model_validate(given, extra="ignore")
    except ValidationError as invalid:
        error = invalid.errors()[0]
        flags = [f"--{name}: ".replace("_", "-") for name in error["loc"][:1]]
        raise Problem("".join([*flags, error["msg"]])) from None
    if not (user_id or output):
        raise Problem("Name a user, or pass --output FILE to write everyone's lists.")

    lists = answer_offline(Settings(), question, user_id)
    if output:
        print(f"Wrote {write_lists(lists, output):,} lists to {output}.")
    else:
        [one] = lists
        print(one.decode() if json else as_table(one))
