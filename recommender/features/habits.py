"""What a user's own routine says about their next check-in."""

import numpy as np

from wherenext.recommender.features.context import hour_slot
from wherenext.recommender.features.group import FeatureGroup, Inputs
from wherenext.recommender.jit import kernel, numbered
from wherenext.recommender.types import Reason

_ROW = numbered(
    "visits",
    "visits_this_week",
    "visits_this_month",
    "hours_since_visit",
    "checkins_since_visit",
    "at_this_hour",
    "at_this_hour_lately",
    "around_this_hour",
    "at_this_hour_of_week",
    "after_last_place",
    "after_last_place_lately",
    "after_last_place_and_gap",
    "after_last_two_places",
    "category_at_this_hour",
    "category_after_last",
    "busy_at_this_hour",
    "hours_since_last",
    "checkins",
)
MAX_CHECKINS = 1000
_HOUR = 3600.0


@kernel
def _apart(hours: float, period: float) -> float:
    return abs(hours - period * np.floor(hours / period + 0.5))


@kernel
def _count_habits(
    out: np.ndarray,
    candidates: np.ndarray,
    pois: np.ndarray,
    times: np.ndarray,
    counts: np.ndarray,
    at: float,
    category: np.ndarray,
    category_count: int,
    lon: np.ndarray,
    hours: np.ndarray,
    slot: np.ndarray,
) -> None:
    """An unknown time adds to no timed feature."""
    for c in range(len(candidates)):
        slot[candidates[c]] = c + 1
    by_hour, after_last = np.zeros((2, category_count + 1), np.float32)
    end = len(pois) - 1
    gap = abs(at - times[end]) / _HOUR
    for row in range(max(0, len(pois) - MAX_CHECKINS), len(pois)):
        poi, c = pois[row], slot[pois[row]] - 1
        age = abs(at - times[row]) / _HOUR
        if c >= 0:
            out[_ROW.visits, c] += counts[row]
            out[_ROW.checkins_since_visit, c] = 1 / (1 + end - row)
        if age != age:
            continue
        this_hour = 1 / (1 + _apart(age, 24) ** 2) ** 2
        lately = 1 / (1 + (age / (24 * 21)) ** 2)
        # Check-ins at one moment show no sequence.
        follows = row and times[row] > times[row - 1]
        waited = (times[row] - times[row - 1]) / _HOUR if follows else np.inf
        if category[poi] >= 0:
            by_hour[category[poi]] += this_hour
            if waited < 24 and category[pois[row - 1]] == category[pois[end]]:
                after_last[category[poi]] += 1
        if c < 0:
            continue
        same_days = hour_slot(times[row], lon[poi]) // 24 == hour_slot(at, lon[poi]) // 24
        out[_ROW.visits_this_week, c] += 1 / (1 + (age / (24 * 4)) ** 2)
        out[_ROW.visits_this_month, c] += lately
        out[_ROW.hours_since_visit, c] = 1 / (0.1 + age)
        out[_ROW.at_this_hour, c] += this_hour
        out[_ROW.at_this_hour_lately, c] += this_hour * lately * same_days
        out[_ROW.around_this_hour, c] += same_days / (1 + (_apart(age, 24) / 3) ** 4)
        out[_ROW.at_this_hour_of_week, c] += (
            1 / (1 + (_apart(age, 24 * 7) / 3) ** 4) if age > 24 else 0
        )
        if waited < 48 and pois[row - 1] == pois[end]:
            out[_ROW.after_last_place, c] += 1
            out[_ROW.after_last_place_lately, c] += lately
            out[_ROW.after_last_place_and_gap, c] += (
                (min(waited, gap) + 0.1) / (max(waited, gap) + 0.1)
            ) ** 2
            out[_ROW.after_last_two_places, c] += row > 1 and pois[row - 2] == pois[end - 1]
    for c in range(len(candidates)):
        poi = candidates[c]
        slot[poi] = 0
        out[_ROW.category_at_this_hour, c] = by_hour[category[poi]]
        out[_ROW.category_after_last, c] = after_last[category[poi]]
        if at == at and poi < len(hours):
            out[_ROW.busy_at_this_hour, c] = hours[poi, hour_slot(at, lon[poi])]
        out[_ROW.hours_since_last, c] = gap if gap == gap else 0
        out[_ROW.checkins, c] = min(len(pois), MAX_CHECKINS)


def _compute(out: np.ndarray, x: Inputs) -> None:
    history, catalogue = x.profile.history, x.catalogue
    _count_habits(
        out,
        x.pois,
        history.pois,
        history.times,
        history.counts,
        x.at,
        catalogue.category,
        len(catalogue.categories),
        catalogue.lon,
        x.tables["hours"],
        x.scratch,
    )


HABITS = FeatureGroup(
    "habits",
    _ROW._fields,
    _compute,
    floor=0.02,
    reasons={
        "after_last": Reason.OFTEN_NEXT,
        "visits": Reason.VISITED_BEFORE,
        "at_this_hour": Reason.USUAL_HOUR,
        "around_this_hour": Reason.USUAL_HOUR,
    },
)
