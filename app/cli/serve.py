"""`wherenext serve`"""

from typing import Annotated

import typer


def command(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Serving processes; one per core.")] = 1,
    retrain: Annotated[bool, typer.Option(help="Run the retraining worker too.")] = True,
) -> None:
    """Serve the API and the console."""
    from app.http.server import run
    from app.settings import Settings

    run(Settings(), host, port, workers, retrain)
