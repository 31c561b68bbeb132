"""Features of here and now: the position, the hour, the outing so far, and what is trending."""

import numpy as np

from wherenext.recommender.features.group import FeatureGroup, Inputs
from wherenext.recommender.geo import squared_chord
from wherenext.recommender.groups import GROUPS
from wherenext.recommender.jit import kernel, numbered
from wherenext.recommender.trends import COLUMN, DAY, add_decayed
from wherenext.recommender.types import Reason

HOUR_SLOTS = tuple(f"{days}_{hour}" for days in ("weekday", "weekend") for hour in range(24))
# A model has seldom seen longer hops, so all of them look alike to it.
_CITY_KM = 30.0
_CROWD = 20
# A steady place has a surge of 0.5 at most.
RUSH = 0.8


@kernel
def hour_slot(time: float, lon: float) -> int:
    """An index into HOUR_SLOTS, by the sun at this longitude."""
    hours = int(time / 3600 + (lon / 15 if lon == lon else 0)) + 3 * 24  # 1970 began on Thursday
    return hours % 24 + (24 if hours // 24 % 7 >= 5 else 0)


# The same for every candidate. They tell the ranker how far to trust the other features.
_SITUATION = numbered("has_position", "has_time", "in_outing", "same_trip", "active", "moved")


def _situation(out: np.ndarray, x: Inputs) -> None:
    history, row = x.profile.history, np.zeros(len(_SITUATION), np.float32)
    has_position, has_time = x.point[0] == x.point[0], x.at == x.at
    row[_SITUATION.has_position], row[_SITUATION.has_time] = has_position, has_time
    if len(history) and (last := float(history.times[-1])) == last:
        now = x.trends.clock.until
        row[_SITUATION.active] = 1 / (1 + max(now - last, 0) / (14 * DAY))
        if has_time:
            row[_SITUATION.in_outing] = 1 / (1 + ((x.at - last) / 7200) ** 2)
            row[_SITUATION.same_trip] = 1 / (1 + ((x.at - last) / DAY) ** 2)
    if has_position:
        squared = (
            squared_chord(x.catalogue.points, history.pois[-1], *x.point) if len(history) else 1
        )
        row[_SITUATION.moved] = not squared < 0.03**2
    out[:] = row[:, None]


SITUATION = FeatureGroup("situation", _SITUATION._fields, _situation)

_POSITION = numbered("within_40m", "within_400m", "among_nearest")


@kernel
def _closeness(out: np.ndarray, pois: np.ndarray, points: np.ndarray, point: np.ndarray) -> None:
    """At two fixed scales, and at that of the nearest few places. 1 where there is no position."""
    squared = np.zeros(len(pois), np.float32)
    for c in range(len(pois) if point[0] == point[0] else 0):
        chord = squared_chord(points, pois[c], point[0], point[1], point[2])
        squared[c] = chord if chord < _CITY_KM**2 else _CITY_KM**2
    crowd, wanted = 0.02**2, min(_CROWD, len(pois))
    while True:
        within = 0
        for c in range(len(pois)):
            within += squared[c] <= crowd
        if within >= wanted:
            break
        crowd *= 1.5
    for c in range(len(pois)):
        out[_POSITION.within_40m, c] = 1 / (1 + squared[c] / 0.04**2)
        out[_POSITION.within_400m, c] = 1 / (1 + squared[c] / 0.4**2)
        out[_POSITION.among_nearest, c] = 1 / (1 + squared[c] / crowd)


POSITION = FeatureGroup(
    "position",
    _POSITION._fields,
    lambda out, x: _closeness(out, x.pois, x.catalogue.points, x.point),
    floor=1e-7,
    reasons={"": Reason.NEARBY},
)

_HOUR = numbered("poi", "group")


@kernel
def _busy(
    out: np.ndarray,
    pois: np.ndarray,
    at: float,
    lon: np.ndarray,
    group: np.ndarray,
    hours: np.ndarray,
    group_hours: np.ndarray,
) -> None:
    """How much likelier than usual a visit to the place is at this hour, and to its group."""
    for c, poi in enumerate(pois):
        out[_HOUR.poi, c] = out[_HOUR.group, c] = 1
        if at == at:
            slot = hour_slot(at, lon[poi])
            if len(group_hours):
                out[_HOUR.poi, c] = out[_HOUR.group, c] = group_hours[slot, group[poi]]
            if poi < len(hours):
                out[_HOUR.poi, c] = hours[poi, slot]


HOUR = FeatureGroup(
    "hour",
    _HOUR._fields,
    lambda out, x: _busy(
        out,
        x.pois,
        x.at,
        x.catalogue.lon,
        x.catalogue.group,
        x.tables["hours"],
        x.tables["group_hours"],
    ),
    floor=0.02,
    reasons={"": Reason.GOOD_HOUR},
    tables={"hours": HOUR_SLOTS, "group_hours": GROUPS},
)

_TREND = numbered("new_3h", "new_2d", "new_14d", "surge", "rush", "novelty", "freshness")


@kernel
def _trend(out: np.ndarray, pois: np.ndarray, table: np.ndarray, days: float) -> None:
    add_decayed(out[_TREND.new_3h : _TREND.new_14d + 1], pois, table, days)
    for c, poi in enumerate(pois):
        out[_TREND.surge, c] = out[_TREND.new_2d, c] / (3 + 0.3 * out[_TREND.new_14d, c])
        out[_TREND.rush, c] = max(out[_TREND.surge, c] - RUSH, 0)
        if table[poi, COLUMN.first_seen]:
            out[_TREND.novelty, c] = 1 / (1 + (days - table[poi, COLUMN.first_seen]) / 14)
            out[_TREND.freshness, c] = 1 / (1 + (days - table[poi, COLUMN.updated]) / 7)


TREND = FeatureGroup(
    "trend",
    _TREND._fields,
    lambda out, x: _trend(out, x.pois, x.trends.table, float(x.trends.clock.days_at(x.at))),
    floor=0.2,
    reasons=dict.fromkeys(["new_3h", "new_2d", "surge", "rush"], Reason.TRENDING)
    | {"new_14d": Reason.POPULAR},
    tables={"trends": COLUMN._fields},
)
