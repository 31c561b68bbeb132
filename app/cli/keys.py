"""`wherenext keys`"""

from contextlib import closing
from typing import Annotated, Literal

import typer


def command(
    role: Annotated[
        Literal["api", "admin"] | None,
        typer.Argument(help="Print only this key, for use in a script.", show_default=False),
    ] = None,
    rotate: Annotated[
        Literal["api", "admin"] | None, typer.Option(help="Replace this key with a new one.")
    ] = None,
    grace_hours: Annotated[
        float, typer.Option(min=0, max=8760, help="How long a replaced key still works.")
    ] = 24,
) -> None:
    """Show the API keys, or rotate one with no downtime."""
    from app.database.clock import as_datetime
    from app.database.database import Database
    from app.keys import keys
    from app.settings import Settings

    settings = Settings()
    with closing(Database.open(settings)) as database:
        if rotate:
            keys.rotate(settings, database, rotate, grace_seconds=grace_hours * 3600)
        if role:
            print(keys.current_key(settings, database, role))
            return
        for key in keys.valid_keys(settings, database):
            line = f"{key.role:<6} {key.key}"
            if key.expires_at is not None:
                line += f"  (replaced; works until {as_datetime(key.expires_at):%F %H:%M} UTC)"
            print(line)
