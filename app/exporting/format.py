"""The format of an export folder, which both the writer and the importer follow."""

import json
from pathlib import Path

import polars as pl

from wherenext.app.database.tables import pois
from wherenext.app.problem import Problem

MANIFEST = "export.json"
FORMAT_VERSION = 2
# Each later format adds columns after these.
_FIRST_HEADERS = {
    "checkins": ["user_id", "poi_id", "timestamp", "visits", "checkin_id"],
    "pois": [
        *("poi_id", "name", "category", "lat", "lon", "region"),
        *("hidden", "private", "provisional", "deleted"),
    ],
    "feedback": ["user_id", "poi_id", "kind", "timestamp", "request_id"],
}
_DERIVED = ("key", "visitors", "checkins", "revision")
HEADERS = _FIRST_HEADERS | {
    "checkins": [*_FIRST_HEADERS["checkins"], "rating"],
    "pois": [
        *dict.fromkeys(_FIRST_HEADERS["pois"] + [c.name for c in pois.c if c.name not in _DERIVED])
    ],
}


def is_export_header(header: list[str]) -> bool:
    return any(
        header[: len(first)] == first and set(header) <= set(HEADERS[name])
        for name, first in _FIRST_HEADERS.items()
    )


def escaped(text: pl.Expr) -> pl.Expr:
    """An apostrophe keeps a spreadsheet from running a cell, and a reader from trimming it."""
    return text.str.replace(r"^('*[=+\-@\s])", "'$1").str.replace(r"(\s'*)$", "$1'")


def unescaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace(r"^'('*[=+\-@\s])", "$1").str.replace(r"(\s'*)'$", "$1")


def exported_files(folder: Path) -> dict[str, Path]:
    """By their names in `HEADERS`. Empty for a folder that is not an export."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        version, suffix = manifest["wherenext_export"], manifest["format"]
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    if version not in range(1, FORMAT_VERSION + 1):
        raise Problem(f"{folder} was exported by a later wherenext. Upgrade to import it.")
    return {name: folder / f"{name}.{suffix}" for name in HEADERS}
