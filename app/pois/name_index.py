"""Finds words in the places' names."""

import re
from functools import cached_property
from unicodedata import normalize

import numpy as np

# Up to this many names, as after a filter, are sooner joined anew.
_FEW = 5000
_APOSTROPHES = re.compile("['‘’ʼ`´]")
# Only Latin, Greek, Cyrillic and Arabic marks are optional: in other scripts they change the word.
_MARKS = re.compile("[\u0300-\u036f\u064b-\u0655]")
_PLAIN_LETTERS = {"ı": "i", "ł": "l", "đ": "d", "ø": "o", "æ": "ae", "œ": "oe"}

EXACT, WORD_STARTS, INSIDE_WORDS = range(3)


def _fold(text: str) -> str:
    """A spelling without letter case, accents or apostrophes."""
    text = _MARKS.sub("", normalize("NFKD", _APOSTROPHES.sub("", text)).casefold())
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return normalize("NFC", text)


def _not_after(character: str, word: str) -> str:
    # The word comes first in the pattern, which lets `re` skip ahead to it.
    return f"{word}(?<!{character}{word})"


class NameIndex:
    """Joins the names into one text for a wide search. Make a new one when any has changed."""

    def __init__(self, names: np.ndarray) -> None:
        self._names = names

    def search(self, text: str, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of the keys whose name holds all the words, and how each matches."""
        words = [re.escape(word) for word in _fold(text).split()]
        if not words:
            return keys, np.full(len(keys), EXACT)
        for word in set(words):
            keys = keys[self._holds(word, keys)]
        match = np.full(len(keys), WORD_STARTS)
        for word in set(words):
            match[~self._holds(_not_after(r"\w", word), keys)] = INSIDE_WORDS
        whole = r"\s+".join([_not_after("[^\0]", words[0]), *words[1:]]) + r"\s*(?![^\0])"
        match[self._holds(whole, keys)] = EXACT
        return keys, match

    def _holds(self, pattern: str, keys: np.ndarray) -> np.ndarray:
        few = len(keys) <= _FEW
        text, ends = _join(self._names[keys]) if few else self._joined
        matches = re.finditer(pattern + "[^\0]*", text)
        found = ends.searchsorted(np.fromiter((match.end() for match in matches), int), "right")
        return np.isin(np.arange(len(keys)) if few else keys, found)

    @cached_property
    def _joined(self) -> tuple[str, np.ndarray]:
        return _join(self._names)


def _join(names: np.ndarray) -> tuple[str, np.ndarray]:
    """One folded text, and where each name ends in it. No name holds a NUL."""
    text = _fold("\0".join([name or "" for name in names.tolist()]))
    return text, (np.fromiter(map(len, text.split("\0")), int) + 1).cumsum()
