"""Ids that sort by time (github.com/ulid/spec), made fast enough for every request."""

import time
from random import randbytes

_ALPHABET = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOW_FIVE_BITS = _ALPHABET * 8
_PAIRS = [bytes((first, second)).decode() for first in _ALPHABET for second in _ALPHABET]


def new_ulid() -> str:
    ms = time.time_ns() // 1_000_000
    return (
        f"{_PAIRS[ms >> 40]}{_PAIRS[ms >> 30 & 1023]}{_PAIRS[ms >> 20 & 1023]}"
        f"{_PAIRS[ms >> 10 & 1023]}{_PAIRS[ms & 1023]}"
        f"{randbytes(16).translate(_LOW_FIVE_BITS).decode()}"
    )
