"""`wherenext import`"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo


def command(
    checkins: Annotated[
        list[Path] | None,
        Argument(help="Files of check-ins, oldest first, or a folder that `export` wrote."),
    ] = None,
    pois: Annotated[Path | None, Option(help="A file of places.")] = None,
    public: Annotated[
        bool, Option("--public", help="Places with no category are not homes: show them to anyone.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Read and check, but store nothing.")
    ] = False,
    skip_invalid: Annotated[
        bool, Option("--skip-invalid", help="Set bad rows aside in a file, instead of stopping.")
    ] = False,
    invalid_rows: Annotated[Path, Option(help="Where bad rows are set aside.")] = Path(
        "invalid-rows.csv"
    ),
    columns: Annotated[
        list[str] | None,
        Option(metavar="FIELD=COLUMN,…", help="Columns by name or number: user_id=Guest,poi_id=3."),
    ] = None,
    layout: Annotated[
        list[str] | None,
        Option(help="With no header: snap, tsmc2014, times, counts, positions, venues or places."),
    ] = None,
    date_format: Annotated[
        str | None, Option(help="A pattern such as %d/%m/%Y; or unix or excel, for numbers.")
    ] = None,
    timezone: Annotated[
        str | None,
        Option(help="Of times that name none, such as Europe/Paris.", show_default="UTC"),
    ] = None,
    encoding: Annotated[str | None, Option(help="Such as cp1252.", show_default="UTF-8")] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
) -> None:
    """Load check-ins, places or both, from CSV, TSV, JSON Lines, Parquet, xlsx or GeoJSON.

    Every row is checked before any is stored, and importing twice adds nothing.
    """
    from app.database.database import Database
    from app.importing.importer import import_files
    from app.importing.options import ImportOptions
    from app.progress_bars import progress_bar
    from app.settings import Settings

    settings = Settings()
    options = ImportOptions(
        layouts=tuple(layout or ()),
        columns=tuple(columns or ()),
        date_format=date_format,
        timezone=timezone,
        encoding=encoding,
        sheet=sheet,
        public=public,
        dry_run=dry_run,
        invalid_rows=invalid_rows if skip_invalid else None,
        private_categories=settings.policy.private_categories,
    )
    try:
        with closing(Database.open(settings)) as database, progress_bar() as progress:
            report = import_files(database, checkins or [], pois, options, progress)
    except (KeyboardInterrupt, SystemExit):
        echo("Interrupted. Run the same import again to complete it.", err=True)
        raise
    echo(report)
