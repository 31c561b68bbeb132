"""One person's check-ins, as of now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

Keys = Sequence[int] | np.ndarray


@dataclass(frozen=True)
class History:
    """Oldest first. Check-ins without a time come before the others, in order of arrival."""

    pois: np.ndarray  # int32 keys
    times: np.ndarray  # float64 Unix seconds, NaN where unknown
    counts: np.ndarray  # int32 visits that each row stands for
    dismissed: np.ndarray  # int32 keys
    user: int = -1  # the surrogate key that a model may know
    # False for a list that an anonymous caller claims, which unlocks no private place.
    verified: bool = True

    @classmethod
    def of(
        cls,
        pois: Keys = (),
        times: Sequence[float | None] | np.ndarray | None = None,
        counts: Keys | None = None,
        *,
        dismissed: Keys = (),
        user: int = -1,
        verified: bool = True,
    ) -> "History":
        return cls(
            np.array(pois, dtype=np.int32),
            np.full(len(pois), np.nan) if times is None else np.array(times, dtype=np.float64),
            np.ones(len(pois), np.int32) if counts is None else np.array(counts, dtype=np.int32),
            np.array(dismissed, dtype=np.int32),
            user,
            verified,
        )

    def __len__(self) -> int:
        return len(self.pois)

    @cached_property
    def visited(self) -> np.ndarray:
        return np.unique(self.pois)

    def within(self, n_pois: int) -> "History":
        """Without the places that a catalogue, a moment behind, has not heard of yet."""
        if not len(self) or self.visited[-1] < n_pois:
            return self
        known = self.pois < n_pois
        return replace(
            self, pois=self.pois[known], times=self.times[known], counts=self.counts[known]
        )
