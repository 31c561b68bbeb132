"""`wherenext export`"""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write.")],
    suffix: Annotated[
        Literal["csv", "parquet"], typer.Option("--format", help="The format of the files.")
    ] = "csv",
    embeddings: Annotated[
        bool, typer.Option("--embeddings", help="Also write the active model's vectors.")
    ] = False,
) -> None:
    """Write all check-ins, places and feedback to a folder that `import` reads back."""
    from app.database.database import Database
    from app.exporting.exporter import export
    from app.progress_bars import progress_bar
    from app.settings import Settings
    from model_store.store import ModelStore

    settings = Settings()
    models = ModelStore(settings.model_location) if embeddings else None
    with closing(Database.open(settings)) as database, progress_bar() as progress:
        counts = export(database, folder, suffix=suffix, models=models, progress=progress)
    for name, count in counts.items():
        print(f"{folder / name}: {count:,} rows")
