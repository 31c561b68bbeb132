"""`wherenext demo`"""

from typing import Annotated

import typer


def command(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 8000,
    reset: Annotated[
        bool, typer.Option("--reset", help="Forget what earlier runs of the demo stored.")
    ] = False,
    load: Annotated[
        bool,
        typer.Option("--load", help="Put the city into your own, empty service; do not serve."),
    ] = False,
) -> None:
    """Generate a city, train on it, and serve it from a data folder of its own."""
    from app.demo.loading import load_city
    from app.demo.serving import serve_demo
    from app.problem import Problem
    from app.progress_bars import progress_bar
    from app.settings import Settings

    if not load:
        return serve_demo(port, reset=reset)
    if reset:
        raise Problem("--reset is for the demo's own folder, so it does not go with --load.")
    with progress_bar() as progress:
        load_city(Settings(), progress)
    print("The made-up city is loaded and trained. Try the user `user7`.")
