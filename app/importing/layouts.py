"""The files without a header that can be told by their cells."""

import re
from dataclasses import dataclass

from app.importing.fields import CHECKINS, POIS, Content

_NUMBER = r"[-−]?\d{1,3}([.,]\d+)?(e[-+]\d+)?"
SHAPES = {
    "lat": _NUMBER,
    "lon": _NUMBER,
    "visits": r"\d{1,6}",
    "offset": r"-?\d{1,4}",
    "timestamp": r"\d{9,}([.,]\d+)?|.*\d:\d\d.*|\d{1,4}([-/.])\d\d?\2\d{1,4}",
}


@dataclass(frozen=True)
class Layout:
    content: Content
    columns: str
    # Of bytes that are not UTF-8, so that a copy saved again as UTF-8 reads the same.
    latin1: bool = False
    # A row with a user and nothing else is an empty row.
    lone_users: bool = False

    @property
    def header(self) -> list[str]:
        return self.columns.split()

    def fits(self, row: list[str]) -> bool:
        return len(row) == len(self.header) and all(
            re.fullmatch(SHAPES.get(name, ".*"), cell, re.IGNORECASE | re.DOTALL)
            for name, cell in zip(self.header, row, strict=True)
        )


LAYOUTS = {
    "snap": Layout(CHECKINS, "user_id timestamp lat lon poi_id", lone_users=True),
    "tsmc2014": Layout(
        CHECKINS, "user_id poi_id category_id category lat lon offset timestamp", latin1=True
    ),
    "times": Layout(CHECKINS, "user_id poi_id timestamp"),
    "counts": Layout(CHECKINS, "user_id poi_id visits"),
    "positions": Layout(POIS, "poi_id lat lon"),
    "venues": Layout(POIS, "poi_id name lat lon"),
    "places": Layout(POIS, "poi_id name category lat lon"),
}
