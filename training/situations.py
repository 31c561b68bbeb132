"""Replays check-ins in time order, and the situations in which each could have been asked for."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from wherenext.recommender.geo import EARTH_RADIUS_KM, distance_km, to_points
from wherenext.recommender.trends import Trends
from wherenext.recommender.types import Query
from wherenext.training.credibility import account_ages
from wherenext.training.dataset import Dataset

Situation = Literal["feed", "outing", "near"]
OUTING_SECONDS = 3 * 3600
HOP_KM = (0.05, 3.0)


def in_time_order(
    data: Dataset, later: np.ndarray, asked: np.ndarray, trends: Trends
) -> Iterator[int]:
    """The `asked` rows by time. Each finds the `later` first visits before it in the trends."""
    rows = np.flatnonzero(later)
    rows = rows[np.argsort(data.time[rows], kind="stable")]
    ages, added = account_ages(data), 0
    for position in np.flatnonzero(asked[rows]).tolist():
        new = rows[added:position]
        if len(new := new[data.first_visit[new]]):
            trends.add(data.poi[new], data.time[new], ages[new])
        added = position
        yield int(rows[position])


class Situations:
    """Check-ins hold no position of the person asking, but they hold two good stand-ins."""

    def __init__(self, data: Dataset, known: np.ndarray, rng: np.random.Generator) -> None:
        """Hops are drawn from the outings among the `known` rows."""
        self._data, self._rng = data, rng
        gap = np.diff(data.time, prepend=np.nan)
        self._follows = (gap > 0) & (gap <= OUTING_SECONDS) & (np.diff(data.user, prepend=-1) == 0)
        rows = np.flatnonzero(self._follows & known)[-100_000:]
        lat, lon = data.pois.lat, data.pois.lon
        ends = (to_points(lat[data.poi[at]], lon[data.poi[at]]) for at in (rows - 1, rows))
        hops = distance_km(*ends)
        hops = hops[(hops >= HOP_KM[0]) & (hops <= HOP_KM[1])]
        self._hops = hops if len(hops) >= 50 else np.geomspace(*HOP_KM)

    def queries(self, row: int, base: Query) -> dict[Situation, Query]:
        """With no position; at the place before, within an outing; and a typical hop away."""
        data, time = self._data, float(self._data.time[row])
        lat, lon = data.pois.lat, data.pois.lon
        feed = replace(base, at=time if time == time else None)
        queries: dict[Situation, Query] = {"feed": feed}
        if self._follows[row] and not np.isnan(lat[before := data.poi[row - 1]]):
            queries["outing"] = replace(feed, position=(lat[before], lon[before]))
        if not np.isnan(lat[poi := data.poi[row]]):
            degrees = np.degrees(self._rng.choice(self._hops) / EARTH_RADIUS_KM)
            bearing = self._rng.uniform(0, 2 * np.pi)
            east = degrees * np.sin(bearing) / np.cos(np.radians(lat[poi]))
            queries["near"] = replace(
                feed, position=(lat[poi] + degrees * np.cos(bearing), lon[poi] + east)
            )
        return queries
