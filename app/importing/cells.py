"""The types of field, and how a cell's text is read as each."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson
import polars as pl
import shapely
from pydantic import TypeAdapter

from wherenext.app.fields import MAX_ID_LENGTH, MAX_TEXT_LENGTH
from wherenext.app.pois.schemas import MAX_ATTRIBUTES_BYTES, MAX_LABELS, Labels, PoiDetails
from wherenext.recommender.hours import readable_hours

MAX_VISITS = 1_000_000


class CellType(NamedTuple):
    """`read` gives null for text that it cannot read, and `error` then says why."""

    read: Callable[[pl.Expr], pl.Expr]
    error: str
    gaps: bool = True  # whether NULL, NA and the like mean that there is no value


def each_distinct(cells: pl.Expr, read: Callable[[Any], Any], dtype: Any = pl.String) -> pl.Expr:
    """Calls a Python function once for each distinct value. A ValueError gives null."""

    def attempt(cell: Any) -> Any:
        try:
            return read(cell)
        except ValueError:
            return None

    def column(cells: pl.Series) -> pl.Series:
        distinct = cells.drop_nulls().unique()
        values = pl.Series(list(map(attempt, distinct)), dtype=dtype)
        return cells.replace_strict(distinct, values, default=None, return_dtype=dtype)

    return cells.map_batches(column, dtype)


def _text(most: int) -> CellType:
    return CellType(
        lambda text: pl.when(text.str.len_chars() <= most, ~text.str.contains("\0")).then(text),
        f"is over {most} characters long, or holds a NUL character",
        gaps=False,
    )


def _number(least: float, most: float, text: pl.Expr) -> pl.Expr:
    number = text.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
    return pl.when(number.is_between(least, most)).then(number)


def _count(most: int, text: pl.Expr) -> pl.Expr:
    number = _number(1, most, text)
    # 1.200 and 1,000 may or may not be thousands.
    return pl.when(number % 1 == 0, ~text.str.contains(r"[.,]\d{3}$")).then(number).cast(pl.Int32)


def _price(text: pl.Expr) -> pl.Expr:
    signs = text.str.extract(r"^(\p{Sc}{1,4})$").str.len_chars().cast(pl.Int32)
    return _count(4, text).fill_null(signs)


_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
# Quoted as Python, NumPy and SQL print them, or bare. "Cafe, Coffee, and Tea House" is one label.
_LABEL = re.compile(
    r"""\s*(?:(['"])((?:\\.|.)*?)\1(?=[\s,;|]|$)|((?:[^,;|\n]+|, [\w ]+, and )+))""", re.DOTALL
)
_LABELS: TypeAdapter[list[str]] = TypeAdapter(Labels)


def _labels(text: str) -> str:
    """A JSON list, from JSON or from labels with separators between them."""
    if text[0] in "[{":
        with suppress(orjson.JSONDecodeError):
            return orjson.dumps(_LABELS.validate_python(_names(orjson.loads(text)))).decode()
        if text[-1] not in "]}" or re.search(r"""['"]\s*:|^\{\w+:""", text):
            raise ValueError
        text = text[1:-1]
    found = [bare or re.sub(r"\\(.)", r"\1", quoted) for _, quoted, bare in _LABEL.findall(text)]
    return orjson.dumps(_LABELS.validate_python(found)).decode()


def _names(value: Any) -> list[str]:
    """An object is known by its name, and a primary one comes first."""
    match value:
        case list():
            value.sort(key=lambda item: not (isinstance(item, dict) and item.get("primary")))
            return [name for item in value for name in _names(item)]
        case {"name": name} | {"title": name} | {"label": name}:
            return _names(name)
        case dict():
            raise ValueError
    return [] if value is None else [str(value)]


def _attributes(text: str) -> str:
    return orjson.dumps(PoiDetails(attributes=orjson.loads(text)).attributes or {}).decode()


def positions(geometries: pl.Series) -> pl.Series:
    """A point inside each geometry, given as WKB in hex, WKT or GeoJSON; else the text itself."""
    shapes = np.full(len(geometries), None)
    for start, read in (
        ("0", shapely.from_wkb),
        ("[A-Za-z]", shapely.from_wkt),
        (r"\{", shapely.from_geojson),
    ):
        rows = geometries.str.contains(f"^{start}").arg_true()
        shapes[rows] = read(geometries[rows].to_numpy(), on_invalid="ignore")
    wide = shapely.get_type_id(shapes) > 0
    shapes[wide] = shapely.point_on_surface(shapes[wide])
    lon, lat = (
        pl.Series(degrees, nan_to_null=True).cast(pl.String)
        for degrees in shapely.bounds(shapes).T[:2]
    )
    return (lon + " " + lat).fill_null(geometries)


ID, TEXT = _text(MAX_ID_LENGTH), _text(MAX_TEXT_LENGTH)
LABEL = TEXT._replace(gaps=True)
DEGREES = CellType(partial(_number, -180, 180), "is not a number of degrees")
COUNT = CellType(
    partial(_count, MAX_VISITS), f"is not a plain whole number from 1 to {MAX_VISITS}", gaps=False
)
RATING = CellType(
    partial(_number, 1, 5), "is not from 1 to 5. For another scale, pass --columns rating="
)
PRICE = CellType(_price, "is not 1 to 4, or $ to $$$$. For an amount, pass --columns price=")
FLAG = CellType(
    lambda text: text.str.to_lowercase().replace_strict(_TRUTH, default=None),
    "is not true or false",
)
LABELS = CellType(
    partial(each_distinct, read=_labels),
    f"is not a list of up to {MAX_LABELS} names, each of up to {MAX_TEXT_LENGTH} characters",
)
OBJECT = CellType(
    partial(each_distinct, read=_attributes),
    f"is not a JSON object of up to {MAX_ATTRIBUTES_BYTES:,} bytes",
)
EVENT = CellType(
    lambda text: text.str.to_lowercase().str.replace_all(r"[\W_]", ""),
    "is no known kind of event. Say what it is with --kinds WORD=visit (or click, like, save, "
    "dismiss or dislike, or nothing to leave its rows out), or pass --columns kind= if every "
    "row is a visit",
)
# Unreadable hours cost a place only its hours, so they are no error.
HOURS = CellType(lambda text: each_distinct(TEXT.read(text), readable_hours), "")
# `TimeReader` reads these, since it needs the whole file to tell days from months.
TIME = CellType(
    lambda text: text,
    "is not a time. If it is one, pass --date-format with its pattern (such as "
    "'%d.%m.%Y %H:%M'), or unix or excel for a number",
)
