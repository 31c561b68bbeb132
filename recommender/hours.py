"""Opening hours in OpenStreetMap's syntax, evaluated in each place's own time zone."""

from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from cachetools import LRUCache
from opening_hours import OpeningHours, State, validate
from tzfpy import get_tz

_DAY = 86_400
_MINUTES = 24 * 60
_DAYS_KEPT = 16
_UTC = ZoneInfo("UTC")


def readable_hours(text: str) -> str | None:
    """The hours without the slips that people often make, or None if they cannot be read."""
    tidy = text.replace("–", "-").strip().rstrip(";").strip()
    return tidy if validate(tidy) else None


class Schedules:
    """Maps opening hours in a time zone to integer codes. Unknown hours are 0, and never closed."""

    def __init__(self) -> None:
        self._codes: dict[tuple[str, str, int, int], int] = {}
        self._schedules: list[tuple[str, str, float, float]] = [("24/7", "UTC", 0, 0)]
        # For a UTC day and each schedule: whether it is evaluated yet, and a bit for each minute.
        self._days = LRUCache[int, tuple[np.ndarray, np.ndarray]](_DAYS_KEPT)

    def __bool__(self) -> bool:
        return bool(self._codes)

    def code(self, hours: str | None, lat: float, lon: float) -> int:
        if not hours or lat != lat:
            return 0
        zone = get_tz(lon, lat) or "UTC"
        # The position matters too, for sunset and public holidays.
        key = hours, zone, round(lat), round(lon)
        if key not in self._codes:
            self._codes[key] = len(self._schedules)
            self._schedules.append((hours, zone, lat, lon))
        return self._codes[key]

    def are_open(self, codes: np.ndarray, at: float) -> np.ndarray:
        """False only where a place is known to be closed. Schedules are evaluated on first use."""
        day, second = divmod(int(at), _DAY)
        evaluated, closed = self._table(day)
        if not (known := evaluated[codes]).all():
            for code in np.unique(codes[~known]).tolist():
                closed[code], evaluated[code] = self._closed_minutes(code, day), True
        byte, bit = divmod(second // 60, 8)
        return closed[codes, byte] & (128 >> bit) == 0

    def _table(self, day: int) -> tuple[np.ndarray, np.ndarray]:
        if day not in self._days or len(self._days[day][0]) < len(self._schedules):
            room = 2 * len(self._schedules)  # rows that are never written take no memory
            self._days[day] = np.zeros(room, bool), np.zeros((room, _MINUTES // 8), np.uint8)
        return self._days[day]

    def _closed_minutes(self, code: int, day: int) -> np.ndarray:
        closed, midnight = np.zeros(_MINUTES, bool), day * _DAY
        start = datetime.fromtimestamp(midnight, _UTC)
        for *ends, state, _ in _parse(*self._schedules[code]).intervals(
            start, start + timedelta(1)
        ):
            first, last = (max(0, round((end.timestamp() - midnight) / 60)) for end in ends)
            closed[first:last] = state == State.CLOSED
        return np.packbits(closed)


@lru_cache(maxsize=20_000)
def _parse(hours: str, zone: str, lat: float, lon: float) -> OpeningHours:
    # Finding the country loads 100 MB of borders, and only holidays need it.
    holidays = "ph" in hours.lower() or "sh" in hours.lower()
    return OpeningHours(
        hours, ZoneInfo(zone), coords=(lat, lon), auto_country=holidays, auto_timezone=False
    )
