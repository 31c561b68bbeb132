"""Each place's credible visitors, in all and lately: counted by training, and continued live."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from wherenext.recommender.jit import kernel, numbered
from wherenext.recommender.topk import top_k

DAY = 86_400.0
HALF_LIVES_DAYS = (3 / 24, 2.0, 14.0)
COLUMN = numbered(
    "visitors",
    "support",  # the same, with a young account as half a person
    "new_3h",  # first visits under each half-life, as of `updated`
    "new_2d",
    "new_14d",
    "updated",  # this and the next two are days of the clock
    "first_seen",
    "young_day",
    "young_count",  # of young accounts that were counted on that day
)
# Accounts are cheap to make, so few young ones count at a place on any day, and barely as a trend.
YOUNG_PER_DAY = 2
PROBATION_SECONDS = 4 * DAY
_YOUNG_TREND = 0.2
_TRENDING = 40


class Clock(NamedTuple):
    """Days of activity. A silence counts as a day at most, so old data behaves like today's."""

    until: float = 0.0  # the newest first visit, in Unix seconds
    days: float = 1.0  # by then
    probation: float = 0.0  # seconds from a user's first check-in until they are established

    def days_at(self, time: float) -> float:
        """A past or unknown time is taken as the present."""
        return self.days + (min((time - self.until) / DAY, 1) if time > self.until else 0)


class Trends:
    def __init__(self, table: np.ndarray, clock: Clock) -> None:
        self.table, self.clock = np.array(table, np.float32), clock  # [pois, COLUMN]

    def cover(self, size: int) -> None:
        """Makes room for at least this many places."""
        if (missing := size - len(self.table)) > 0:
            spare = np.zeros((missing + size // 8, len(COLUMN)), np.float32)
            self.table = np.concatenate([self.table, spare])
            vars(self).pop("visitors", None)

    def add(self, pois: np.ndarray, times: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """Takes first visits, with the age of each account in seconds. Marks those that count."""
        self.cover(int(pois.max(initial=-1)) + 1)
        order, counted = np.argsort(times, kind="stable"), np.empty(len(pois), bool)
        young = ages[order] < self.clock.probation
        until, days, probation = self.clock
        visits = pois[order].astype(np.int64), times[order], young
        counted[order], until, days = _add(self.table, *visits, float(until), float(days))
        self.clock = Clock(until, days, probation)
        for derived in ("visitors", "trending"):
            vars(self).pop(derived, None)
        return counted

    @cached_property
    def visitors(self) -> np.ndarray:
        return self.table[:, COLUMN.visitors].copy()

    @cached_property
    def trending(self) -> np.ndarray:
        """The places with the most first visits lately."""
        pois = np.flatnonzero(self.table[:, COLUMN.new_14d])
        lately = np.zeros((len(HALF_LIVES_DAYS), len(pois)), np.float32)
        add_decayed(lately, pois, self.table, self.clock.days)
        return pois[top_k(np.array([8, 2, 1], np.float32) @ lately, _TRENDING)]


@kernel
def add_decayed(out: np.ndarray, pois: np.ndarray, table: np.ndarray, days: float) -> None:
    """[half-lives, pois]: the counts of first visits as of this day of the clock."""
    for c, poi in enumerate(pois):
        age = np.float32(max(days - table[poi, COLUMN.updated], 0.0))
        for row, half_life in enumerate(HALF_LIVES_DAYS):
            if age < 12 * half_life:
                out[row, c] += table[poi, COLUMN.new_3h + row] * np.exp2(-age / half_life)


@kernel
def _add(
    table: np.ndarray,
    pois: np.ndarray,
    times: np.ndarray,
    young: np.ndarray,
    until: float,
    days: float,
) -> tuple[np.ndarray, float, float]:
    counted = np.ones(len(pois), np.bool_)
    for i, poi in enumerate(pois):
        state = table[poi]
        if times[i] > until:
            until, days = times[i], days + min((times[i] - until) / DAY, 1.0)
        day = days - (until - times[i]) / DAY
        if young[i]:
            if day >= state[COLUMN.young_day] + 1:
                state[COLUMN.young_day], state[COLUMN.young_count] = day, 0
            counted[i] = state[COLUMN.young_count] < YOUNG_PER_DAY
            if not counted[i]:
                continue
            state[COLUMN.young_count] += 1
        if day == day:
            updated = max(day, state[COLUMN.updated])
            for row, half_life in enumerate(HALF_LIVES_DAYS):
                kept = np.exp2((state[COLUMN.updated] - updated) / half_life)
                added = (_YOUNG_TREND if young[i] else 1) * np.exp2((day - updated) / half_life)
                state[COLUMN.new_3h + row] = kept * state[COLUMN.new_3h + row] + added
            state[COLUMN.updated] = updated
            if not state[COLUMN.first_seen]:
                state[COLUMN.first_seen] = day
        state[COLUMN.visitors] += 1
        state[COLUMN.support] += 0.5 if young[i] else 1
    return counted, until, days
