"""Finds words in the places' names."""

import re
from functools import cached_property

import numpy as np

from wherenext.recommender.pois import normalize_label

# Up to this many names, as after a filter, are sooner read one by one.
_FEW = 5000


class NameIndex:
    """Joins the names into one text for a wide search. Make a new one when any has changed."""

    def __init__(self, names: np.ndarray) -> None:
        self._names = names

    def search(self, words: str, keys: np.ndarray) -> np.ndarray:
        """Those of the keys whose name holds all the words, in any letter case."""
        for word in set(normalize_label(words).split()):
            keys = self._search(word, keys)
        return keys

    def _search(self, word: str, keys: np.ndarray) -> np.ndarray:
        if len(keys) <= _FEW:
            return keys[
                [word in normalize_label(name or "") for name in self._names[keys].tolist()]
            ]
        text, ends = self._joined
        matches = re.finditer(re.escape(word) + "[^\0]*", text)
        found = ends.searchsorted(np.fromiter((match.end() for match in matches), int), "right")
        return keys[np.isin(keys, found)]

    @cached_property
    def _joined(self) -> tuple[str, np.ndarray]:
        # No name holds a NUL.
        text = normalize_label("\0".join([name or "" for name in self._names.tolist()]))
        return text, (np.fromiter(map(len, text.split("\0")), int) + 1).cumsum()
