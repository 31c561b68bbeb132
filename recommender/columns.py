"""Arrays that are indexed by a place's key, and grow together."""

from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike


class Columns:
    # Each attribute's type, and its value for a key that no update has named yet.
    BLANKS: ClassVar[dict[str, tuple[DTypeLike, object]]]

    def __init__(self) -> None:
        self._buffers = {name: np.empty(0, dtype) for name, (dtype, _) in self.BLANKS.items()}
        self._size = 0
        vars(self).update(self._buffers)

    def __len__(self) -> int:
        return self._size

    def make_room(self, keys: np.ndarray) -> None:
        """Keeps some to spare, so that adding one place does not copy all the others."""
        size = max(self._size, int(keys.max(initial=-1)) + 1)
        for name, (dtype, blank) in self.BLANKS.items():
            buffer = self._buffers[name]
            if size > len(buffer):
                spare = np.empty(size + size // 8 - len(buffer), dtype)
                spare[:] = blank
                buffer = self._buffers[name] = np.concatenate([buffer, spare])
            setattr(self, name, buffer[:size])
        self._size = size
