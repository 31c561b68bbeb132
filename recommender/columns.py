"""What the catalogue is built of: growing arrays, and integer codes for labels."""

from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from wherenext.recommender.jit import kernel
from wherenext.recommender.pois import normalize_label


class ColumnStore:
    """Arrays that are indexed by a place's key, and grow together."""

    # Each attribute's type, and its value for a key that no update has named yet.
    DEFAULTS: ClassVar[dict[str, tuple[DTypeLike, object]]]

    def __init__(self) -> None:
        self._buffers = {name: np.empty(0, dtype) for name, (dtype, _) in self.DEFAULTS.items()}
        self._size = 0
        vars(self).update(self._buffers)

    def __len__(self) -> int:
        return self._size

    def make_room(self, keys: np.ndarray) -> None:
        """Keeps some to spare, so that adding one place does not copy all the others."""
        size = max(self._size, int(keys.max(initial=-1)) + 1)
        for name, (dtype, default) in self.DEFAULTS.items():
            buffer = self._buffers[name]
            if size > len(buffer):
                spare = np.empty(size + size // 8 - len(buffer), dtype)
                spare[:] = default
                buffer = self._buffers[name] = np.concatenate([buffer, spare])
            setattr(self, name, buffer[:size])
        self._size = size


class Vocabulary:
    """Maps labels to integer codes, whatever their letter case. No label is -1."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._codes)

    def assign(self, names: Sequence[str | None]) -> np.ndarray:
        codes = self._codes
        by_spelling = {
            name: codes.setdefault(normalize_label(name), len(codes)) if name else -1
            for name in dict.fromkeys(names)
        }
        return np.array([by_spelling[name] for name in names], dtype=np.int32)

    def matches(self, column: np.ndarray, names: Iterable[str]) -> np.ndarray:
        found = np.zeros(len(column), dtype=bool)
        for name in {normalize_label(name) for name in names} & self._codes.keys():
            found |= column == self._codes[name]
        return found


class LabelSets:
    """Maps sets of labels, such as a place's tags, to integer codes. The empty set is 0."""

    def __init__(self) -> None:
        self._codes: dict[frozenset[str], int] = {frozenset(): 0}
        self._labels: dict[str, int] = {}
        self._starts, self._members = array("i", [0, 0]), array("i")

    def code(self, labels: frozenset[str]) -> int:
        if labels not in self._codes:
            self._codes[labels] = len(self._codes)
            self._members.extend(self._labels.setdefault(x, len(self._labels)) for x in labels)
            self._starts.append(len(self._members))
            vars(self).pop("_matrix", None)
        return self._codes[labels]

    def count(self, labels: Iterable[str]) -> np.ndarray:
        """For each code, how many of these labels its set holds."""
        starts, members = self._matrix
        wanted = np.zeros(len(self._labels), bool)
        wanted[[self._labels[label] for label in labels if label in self._labels]] = True
        return np.diff(np.append(0, wanted[members].cumsum())[starts])

    def add_cosines(
        self,
        out: np.ndarray,
        rows: np.ndarray,
        others: np.ndarray,
        weights: np.ndarray,
        codes: np.ndarray,
    ) -> None:
        """For each of these rows of `codes`, the weighted sum of its cosines with the others."""
        _add_cosines(out, rows, others, weights, codes, *self._matrix, len(self._labels))

    def __len__(self) -> int:
        return len(self._codes)

    @cached_property
    def _matrix(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self._starts), np.array(self._members)


@kernel
def _add_cosines(
    out: np.ndarray,
    rows: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    label_count: int,
) -> None:
    by_label = np.zeros(label_count, np.float32)
    for i, other in enumerate(others):
        first, stop = starts[codes[other]], starts[codes[other] + 1]
        for at in range(first, stop):
            by_label[members[at]] += weights[i] / np.sqrt(np.float32(stop - first))
    for c, row in enumerate(rows):
        first, stop, total = starts[codes[row]], starts[codes[row] + 1], np.float32(0)
        for at in range(first, stop):
            total += by_label[members[at]]
        out[c] += total / np.sqrt(np.float32(max(stop - first, 1)))
