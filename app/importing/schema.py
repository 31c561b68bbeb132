"""The fields that a file can hold, their usual column names, and the layouts without a header."""

import re
from dataclasses import dataclass
from functools import cached_property

from wherenext.app.database.bulk import schema_of
from wherenext.app.database.tables import pois
from wherenext.app.exporting.format import HEADERS
from wherenext.app.importing import cells
from wherenext.app.importing.cells import CellType

_PLACE = "(poi|place|venue|location|loc|business|item|spot|store|shop|restaurant)"
_USER = "(user|customer|visitor|member|person|account|client)"
_EVENT = "(checkin|checkedin|visit|visited|event|created|utc|local|unix|epoch)"
_POINT = f"({_PLACE}|geo|gps|position|geometry|coordinates|coords)*"


class Field:
    """`names` match a column's name in lower case, with only its letters and digits.

    The likeliest come first. One that starts with + could be said of a check-in, so among
    check-ins it must follow a word for the place: `venue.private` is the place's, `private` not.
    """

    def __init__(self, type: CellType, *names: str) -> None:
        self.type, self.names = type, names


FIELDS = {
    "user_id": Field(cells.ID, "userid", f"{_USER}(id|uuid)|uid|iduser", _USER, "username"),
    "poi_id": Field(
        cells.ID, "poiid", f"{_PLACE}(id|uuid)|pid|id{_PLACE}|fsq(place)?id", "+id", _PLACE
    ),
    "timestamp": Field(
        cells.TIME,
        "timestamp",
        f"{_EVENT}?(timestamp|datetime|time|ts)(utc|local|ms)?|{_EVENT}(at|on)|when|timeofday",
    ),
    "date": Field(cells.TIME, "date", f"{_EVENT}date|date(utc|local)"),
    "visits": Field(
        cells.COUNT,
        "visits",
        "(visit|checkin)?count|(n|num)visits|freq(uency)?|numrepeat|clicktimes",
    ),
    "checkin_id": Field(cells.ID._replace(gaps=True), "checkinid"),
    "rating": Field(cells.RATING, "rating", "(user|review)?(stars|starrating|rating)"),
    "kind": Field(
        cells.EVENT, "kind", "(event|action|activity|interaction|behaviou?r)(type|kind)|action"
    ),
    "request_id": Field(cells.ID, "requestid"),
    "name": Field(cells.TEXT, f"{_PLACE}(name|title)", "name", "+title"),
    "category": Field(
        cells.LABEL, "category", f"{_PLACE}?(main|primary)?(category|cat)(name)?", "+type"
    ),
    "categories": Field(cells.LABELS, f"{_PLACE}?categor(ies(name)?|ynames|ylabels)", "+types"),
    "lat": Field(cells.DEGREES, "lat", f"{_POINT}lat(itude)?(deg)?", "(geometry)?y"),
    "lon": Field(cells.DEGREES, "lon", f"{_POINT}(lon|lng|long|longitude)(deg)?", "(geometry)?x"),
    "lat_lon": Field(cells.LABEL, "lat(itude)?(lon|lng|long|longitude)"),
    "lon_lat": Field(cells.LABEL, "(lon|lng|long|longitude)lat(itude)?"),
    "geometry": Field(cells.LABEL, "(the|wkb)?geom(etry)?|wk[bt]"),
    "region": Field(cells.TEXT, "region", f"{_PLACE}?region(id|name)?", "district|neighbou?rhood"),
    "tags": Field(cells.LABELS, "+tags"),
    "chain": Field(cells.LABEL, "+chain(name)?", "+brand(name)?"),
    "price": Field(cells.PRICE, "+price", "+price(level|range|tier)"),
    "opening_hours": Field(cells.HOURS, f"{_PLACE}?openinghours", "+hours"),
    "ends_at": Field(cells.TIME, "+endsat"),
    "attributes": Field(cells.OBJECT, "+attributes"),
    "closed": Field(cells.FLAG, "+(is|permanently)?closed"),
    "hidden": Field(cells.FLAG, "+(is)?hidden"),
    "private": Field(cells.FLAG, "+(is)?private"),
    "provisional": Field(cells.FLAG, "provisional"),
    "deleted": Field(cells.FLAG, "(is)?deleted"),
    "merged_into": Field(cells.ID._replace(gaps=True), "mergedinto"),
}
PLACES = schema_of(pois.c[name] for name in HEADERS["pois"])
PAIRS = ("lat_lon", "lon_lat", "geometry")
# What a check-in can say of its place.
DETAILS = [
    name for name in PLACES if name not in ("poi_id", "provisional", "deleted", "merged_into")
]
VISIT = "visit"
EVENT_WORDS = {
    word: kind
    for kind, words in {
        VISIT: "visit visited checkin checkedin review rating",
        "click": "click clicked view viewed pageview",
        "like": "like liked favorite favourite",
        "save": "save saved bookmark wishlist",
        "dismiss": "dismiss dismissed",
        "dislike": "dislike disliked",
    }.items()
    for word in words.split()
}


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
        place = f"{_PLACE}?" if self is POIS else _PLACE
        return [f"{place}({n[1:]})" if n[0] == "+" else n for n in FIELDS[field].names]


CHECKINS = RecordType(
    "check-ins",
    ("user_id", "poi_id"),
    ("timestamp", "date", "visits", "checkin_id", "rating", "kind", *DETAILS, *PAIRS),
)
POIS = RecordType("places", ("poi_id",), (*PLACES.names()[1:], *PAIRS))
FEEDBACK = RecordType("feedback", ("user_id", "poi_id", "kind", "timestamp"), ("request_id",))


def _plain(name: str) -> str:
    """Drops RecBole's type, as in `user_id:token`, and a remark, as in `Time (UTC)`."""
    return re.sub(r":(token|float)(_seq)?$|\(.*\)|[\W_]", "", name.lower())


_NUMBER = r"[-−]?\d{1,3}([.,]\d+)?(e[-+]\d+)?"
SHAPES = {
    "lat": _NUMBER,
    "lon": _NUMBER,
    "visits": r"\d{1,6}",
    "offset": r"0|-?\d{1,3}[05]",
    "country": "[a-z]{2}",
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
    "tist2015": Layout(CHECKINS, "user_id poi_id timestamp offset"),
    "times": Layout(CHECKINS, "user_id poi_id timestamp"),
    "counts": Layout(CHECKINS, "user_id poi_id visits"),
    "positions": Layout(POIS, "poi_id lat lon"),
    "venues": Layout(POIS, "poi_id name lat lon"),
    "places": Layout(POIS, "poi_id name category lat lon"),
    "tist2015-places": Layout(POIS, "poi_id lat lon category country"),
}
