"""Finds a word in the places' names."""

import re
from functools import cached_property

import numpy as np


class Names:
    """Joins the names into one text at the first search. Make a new one when any has changed."""

    def __init__(self, names: np.ndarray) -> None:
        self._names = names

    def holding(self, word: str) -> np.ndarray:
        """The keys of the places whose name holds the word, in any letter case."""
        text, ends = self._joined
        matches = re.finditer(re.escape(word.casefold()) + "[^\0]*", text)
        return ends.searchsorted(np.fromiter((match.end() for match in matches), int), "right")

    @cached_property
    def _joined(self) -> tuple[str, np.ndarray]:
        # No name holds a NUL.
        folded = [f"{name or ''}\0".casefold() for name in self._names.tolist()]
        return "".join(folded), np.fromiter(map(len, folded), int).cumsum()
