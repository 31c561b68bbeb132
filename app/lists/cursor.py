"""A cursor holds the places already shown, so pages neither repeat nor skip when data changes."""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from itertools import accumulate, pairwise
from struct import error as StructError
from struct import pack, unpack

from app.problem import Problem

MAX_SHOWN = 10_000
_FORMAT = "1"
_RAW_DEFLATE = -9
_STORED_BYTES = 80


def write_cursor(shown: Iterable[int]) -> str:
    # The gaps between sorted keys are small, so they compress to about a byte each.
    gaps = [after - before for before, after in pairwise([0, *sorted(shown)])]
    packed = _deflated(pack(f"<{len(gaps)}I", *gaps))
    return _FORMAT + urlsafe_b64encode(packed).rstrip(b"=").decode()


def _deflated(raw: bytes) -> bytes:
    if len(raw) <= _STORED_BYTES:
        # A stored block (RFC 1951). Starting a compressor would add 2% to a first page's time.
        return pack("<BHH", 1, len(raw), len(raw) ^ 0xFFFF) + raw
    deflate = zlib.compressobj(wbits=_RAW_DEFLATE, memLevel=1)
    return deflate.compress(raw) + deflate.flush()


def read_cursor(cursor: str | None, n_pois: int) -> tuple[int, ...]:
    if not cursor:
        return ()
    inflate = zlib.decompressobj(_RAW_DEFLATE)
    try:
        raw = inflate.decompress(urlsafe_b64decode(cursor[1:] + "=="), 4 * (MAX_SHOWN + 1))
        shown = tuple(accumulate(unpack(f"<{len(raw) // 4}I", raw)))
    except (ValueError, zlib.error, StructError):
        raise bad_cursor() from None
    if len(shown) > MAX_SHOWN:
        detail = f"A list can be paged for {MAX_SHOWN:,} places. Narrow it with a filter."
        raise Problem(detail, field="cursor")
    if cursor[0] != _FORMAT or not inflate.eof or max(shown, default=n_pois) >= n_pois:
        raise bad_cursor()
    return shown


def bad_cursor() -> Problem:
    return Problem("Send the next_cursor of the last page, unchanged.", field="cursor")
