"""The fields that a file can hold, their usual column names, and the layouts without a header."""

import re
from dataclasses import dataclass
from functools import cached_property

_PLACE = "(poi|place|venue|location|loc|business|item|spot|store|shop|restaurant)"
_USER = "(user|customer|visitor|member|person|account|client)"
_EVENT = "(checkin|checkedin|visit|visited|event|created|utc|local|unix|epoch)"
_POINT = f"({_PLACE}|geo|gps|position|coordinates|coords)*"

# Matched against a name in lower case with only its letters and digits. The likeliest come first.
COLUMN_ALIASES = {
    "user_id": ["userid", f"{_USER}(id|uuid)|uid|iduser", _USER, "username"],
    "poi_id": ["poiid", f"{_PLACE}(id|uuid)|pid|id{_PLACE}|fsq(place)?id", _PLACE],
    "timestamp": [
        "timestamp",
        f"{_EVENT}?(timestamp|datetime|time|ts)(utc|local|ms)?|{_EVENT}(at|on)|when|timeofday",
    ],
    "date": ["date", f"{_EVENT}date|date(utc|local)"],
    "visits": ["visits", "(visit|checkin)?count|(n|num)visits|freq(uency)?|numrepeat|clicktimes"],
    "checkin_id": ["checkinid"],
    "name": [f"{_PLACE}(name|title)", "name"],
    "category": ["category", f"{_PLACE}?(category|categories|cat)(name)?", f"{_PLACE}type"],
    "lat": ["lat", f"{_POINT}lat(itude)?(deg)?", "y"],
    "lon": ["lon", f"{_POINT}(lon|lng|long|longitude)(deg)?", "x"],
    "lat_lon": ["lat(itude)?(lon|lng|long|longitude)"],
    "lon_lat": ["(lon|lng|long|longitude)lat(itude)?"],
    "region": ["region", f"{_PLACE}?region(id|name)?", "district|neighbou?rhood"],
    "hidden": ["(is)?hidden"],
    "private": ["(is)?private"],
    "provisional": ["provisional"],
    "deleted": ["(is)?deleted"],
    "kind": ["kind"],
    "request_id": ["requestid"],
}
# Among check-ins, these would be said of the check-in.
_IN_A_FILE_OF_PLACES = {"poi_id": "id", "name": "title", "category": "type"}
DETAILS = ("name", "category", "lat", "lon", "region")
FLAGS = ("hidden", "private", "provisional", "deleted")
PAIRS = ("lat_lon", "lon_lat")


@dataclass(frozen=True)
class RecordType:
    """What a file is given as."""

    noun: str
    required: tuple[str, ...]
    optional: tuple[str, ...]

    @property
    def fields(self) -> tuple[str, ...]:
        return self.required + self.optional

    def candidates(self, field: str, header: list[str]) -> list[int]:
        """The columns that have the likeliest name for the field."""
        names = list(map(_plain, header))
        for pattern in self._patterns(field):
            if found := [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]:
                return found
        return []

    def knows(self, name: str) -> bool:
        return bool(self._any_name.fullmatch(_plain(name)))

    @cached_property
    def _any_name(self) -> re.Pattern[str]:
        return re.compile("|".join(p for field in self.fields for p in self._patterns(field)))

    def _patterns(self, field: str) -> list[str]:
        usual = COLUMN_ALIASES[field]
        if self is POIS and field in _IN_A_FILE_OF_PLACES:
            return [*usual[:2], _IN_A_FILE_OF_PLACES[field], *usual[2:]]
        return usual


CHECKINS = RecordType(
    "check-ins",
    ("user_id", "poi_id"),
    ("timestamp", "date", "visits", "checkin_id", *DETAILS, *PAIRS, "hidden", "private"),
)
POIS = RecordType("places", ("poi_id",), (*DETAILS, *PAIRS, *FLAGS))
FEEDBACK = RecordType("feedback", ("user_id", "poi_id", "kind", "timestamp"), ("request_id",))


def _plain(name: str) -> str:
    """Drops RecBole's type, as in `user_id:token`, and a remark, as in `Time (UTC)`."""
    return re.sub(r":(token|float)(_seq)?$|\(.*\)|[\W_]", "", name.lower())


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
    records: RecordType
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
