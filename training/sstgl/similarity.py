"""The spatial and temporal similarity matrices, M_S and M_T, in linear memory."""

from typing import Self

import numpy as np
import pygeohash
from scipy.sparse import csr_array

from wherenext.recommender.pois import PoiTable
from wherenext.training.dataset import Dataset


class Similarity:
    """An implicit similarity matrix: a sorted array, and a window [start, stop) for each entry.

    For M_S the array is the places sorted by cell; for M_T it is the check-ins, by user and time.
    """

    def __init__(self, row: np.ndarray, start: np.ndarray, stop: np.ndarray, n_pois: int) -> None:
        self.row, self.start, self.stop, self.n_pois = row, start, stop, n_pois
        in_company = np.flatnonzero(stop - start > 1)
        self._spots = in_company[np.argsort(row[in_company], kind="stable")]
        self._spot_count = np.bincount(row[in_company], minlength=n_pois)
        self._first_spot = np.cumsum(self._spot_count) - self._spot_count

    @classmethod
    def spatial(cls, places: PoiTable, pois: np.ndarray, precision: int) -> Self:
        """Among `pois`: the same geohash cell or, without coordinates, the same region."""
        names = [_cell(places, poi, precision) for poi in pois.tolist()]
        numbers: dict[object, int] = {}
        cells = np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=int)
        order = np.argsort(cells, kind="stable")
        return cls(pois[order], *_windows(cells[order], 0), len(places))

    @classmethod
    def temporal(cls, data: Dataset, window_hours: float) -> Self:
        """Visited by one user within the window. Check-ins without a time take no part."""
        timed = data.select(~np.isnan(data.time))
        window = window_hours * 3600
        # One clock for everyone, on which long gaps and changes of user are just over a window.
        gaps = np.minimum(np.diff(timed.time, prepend=0), window + 1)
        gaps[np.diff(timed.user, prepend=-1) > 0] = window + 1
        return cls(timed.poi, *_windows(np.cumsum(gaps), window), data.n_pois)

    def __bool__(self) -> bool:
        return len(self._spots) > 0

    def sample(self, pois: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A similar place for each, or the place itself where there is none."""
        similar = pois.copy()
        possible = self._spot_count[pois] > 0
        pois = pois[possible]
        spots = self._spots[self._first_spot[pois] + rng.integers(self._spot_count[pois])]
        others = rng.integers(self.start[spots], self.stop[spots] - 1)
        similar[possible] = self.row[others + (others >= spots)]
        return similar

    def between(self, rows: np.ndarray, columns: np.ndarray) -> csr_array:
        """The matrix between two lists of distinct places. It is quadratic in a crowded cell."""
        row_spots, row = self._find(rows)
        column_spots, column = self._find(columns)
        start = np.searchsorted(column_spots, self.start[row_spots])
        length = np.searchsorted(column_spots, self.stop[row_spots]) - start
        within = np.arange(length.sum()) + np.repeat(start - (np.cumsum(length) - length), length)
        pairs = np.repeat(row, length), column[within]
        return csr_array((np.ones(len(within), dtype=bool), pairs), (len(rows), len(columns)))

    def _find(self, pois: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The spots in the row that hold one of these places, and which one."""
        index = np.full(self.n_pois, -1, dtype=np.int32)
        index[pois] = np.arange(len(pois))
        spots = np.flatnonzero(index[self.row] >= 0)
        return spots, index[self.row[spots]]


def _cell(places: PoiTable, poi: int, precision: int) -> object:
    if not np.isnan(places.lat[poi] + places.lon[poi]):
        return pygeohash.encode(float(places.lat[poi]), float(places.lon[poi]), precision)
    return ("region", places.region[poi]) if places.region[poi] else poi


def _windows(ascending: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    start = np.searchsorted(ascending, ascending - reach, side="left")
    return start, np.searchsorted(ascending, ascending + reach, side="right")
