"""Turns the paths that were given into the tables to read."""

from collections.abc import Sequence
from pathlib import Path

from app.exporting.folder import exported_files
from app.importing.columns import check_choices_used
from app.importing.fields import CHECKINS, FEEDBACK, POIS
from app.importing.options import ImportOptions
from app.importing.table import Table, find_table
from app.problem import Problem

_CONTENTS = {"pois": POIS, "checkins": CHECKINS, "feedback": FEEDBACK}


def find_tables(
    checkin_paths: Sequence[Path], pois_path: Path | None, options: ImportOptions
) -> list[Table]:
    """An export's check-ins bring the rest of it, without which private places would not be."""
    sources = [(pois_path, POIS)] if pois_path else []
    for path in checkin_paths:
        if path.is_dir():
            files = exported_files(path) or _plain_files(path)
        elif path not in (files := exported_files(path.parent)).values():
            files = {"checkins": path}
        sources += [(file, _CONTENTS[name]) for name, file in files.items()]
    if not sources:
        raise Problem("Name a file of check-ins, a file of places after --pois, or both.")
    once = {(path.resolve(), content): (path, content) for path, content in sources}
    tables = [find_table(path, content, options) for path, content in once.values()]
    check_choices_used(tables, options)
    return tables


def _plain_files(folder: Path) -> dict[str, Path]:
    files = {name: path for name in _CONTENTS if (path := folder / f"{name}.csv").exists()}
    if not files:
        raise Problem(f"{folder} is not an export, and has no checkins.csv. Name the files in it.")
    return files
