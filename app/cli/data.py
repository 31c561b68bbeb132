"""The commands that read and write files: import and export."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option, echo

# The flags that say how files are read, here and in `evaluate`.
Pois = Annotated[Path | None, Option(help="A file of places, or a folder of Parquet parts.")]
Public = Annotated[
    bool, Option("--public", help="Places with no category are not homes: show them to anyone.")
]
Columns = Annotated[
    list[str] | None,
    Option(metavar="FIELD=COLUMN,…", help="Columns by name or number: user_id=Guest,poi_id=3."),
]
Layout = Annotated[
    list[str] | None,
    Option(
        help="With no header: snap, tsmc2014, tist2015, times or counts; and for places, "
        "positions, venues, places or tist2015-places."
    ),
]
DateFormat = Annotated[
    str | None, Option(help="A pattern such as %d/%m/%Y; or unix or excel, for numbers.")
]
Timezone = Annotated[
    str | None, Option(help="Of times that name none, such as Europe/Paris.", show_default="UTC")
]
Encoding = Annotated[str | None, Option(help="Such as cp1252.", show_default="UTF-8")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Kinds = Annotated[
    list[str] | None,
    Option(metavar="WORD=KIND,…", help="What a column of events means: order=visit,share=like."),
]
Bbox = Annotated[
    str | None,
    Option(metavar="WEST,SOUTH,EAST,NORTH", help="Keep only the places in this box, in degrees."),
]


def import_(
    context: Context,
    checkins: Annotated[
        list[Path] | None,
        Argument(help="Files of check-ins, oldest first, or a folder that `export` wrote."),
    ] = None,
    pois: Pois = None,
    user: Annotated[
        str | None, Option(metavar="ID", help="Whose check-ins these are, if the files do not say.")
    ] = None,
    bbox: Bbox = None,
    public: Public = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Read and check, but store nothing.")
    ] = False,
    skip_invalid: Annotated[
        bool, Option("--skip-invalid", help="Set bad rows aside in a file, instead of stopping.")
    ] = False,
    invalid_rows: Annotated[Path, Option(help="Where bad rows are set aside.")] = Path(
        "invalid-rows.csv"
    ),
    columns: Columns = None,
    kinds: Kinds = None,
    layout: Layout = None,
    date_format: DateFormat = None,
    timezone: Timezone = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Load check-ins, places or both, from CSV, TSV, JSON Lines, Parquet, xlsx or GeoJSON.

    Files from Overture, Foursquare, OpenStreetMap, Yelp and Swarm are read as they are.
    Every row is checked before any is stored, and importing twice adds nothing.
    """
    from wherenext.app.database.engine import Database
    from wherenext.app.importing.importer import import_files
    from wherenext.app.importing.options import ImportOptions
    from wherenext.app.runtime.progress import progress_bar
    from wherenext.app.settings import Settings

    settings = Settings()
    flags = context.params | {"invalid_rows": invalid_rows if skip_invalid else None}
    options = ImportOptions.from_flags(flags, settings.policy)
    if not settings.database_url and not (file := settings.sqlite_file).exists():
        echo(f"Creating {file.resolve()}. WHERENEXT_DATA_DIR names another folder.", err=True)
    try:
        with closing(Database.open(settings)) as database, progress_bar() as progress:
            report = import_files(database, checkins or [], pois, options, progress)
    except (KeyboardInterrupt, SystemExit):
        echo("Interrupted. Run the same import again to complete it.", err=True)
        raise
    echo(report)


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write.")],
    suffix: Annotated[
        Literal["csv", "parquet"], Option("--format", help="The format of the files.")
    ] = "csv",
    embeddings: Annotated[
        bool, Option("--embeddings", help="Also write the active model's vectors.")
    ] = False,
) -> None:
    """Write all check-ins, places and feedback to a folder that `import` reads back."""
    from wherenext.app.database.engine import Database
    from wherenext.app.exporting.exporter import export as write_export
    from wherenext.app.runtime.progress import progress_bar
    from wherenext.app.settings import Settings
    from wherenext.model_store.store import ModelStore

    settings = Settings()
    models = ModelStore(settings.model_location) if embeddings else None
    with closing(Database.open(settings)) as database, progress_bar() as progress:
        counts = write_export(database, folder, suffix=suffix, models=models, progress=progress)
    for name, count in counts.items():
        print(f"{folder / name}: {count:,} rows")
