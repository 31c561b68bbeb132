"""Renders a ranking as JSON or GeoJSON, with the cursor of its next page."""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from struct import error as StructError
from struct import pack, unpack
from typing import Any, NamedTuple

import orjson

from wherenext.app.fields import bad_cursor
from wherenext.app.pois.geojson import as_features
from wherenext.app.pois.replica import CatalogueReplica
from wherenext.app.problem import Problem
from wherenext.recommender.catalogue import GROUPS
from wherenext.recommender.types import CHAIN_WINDOW, Query, Ranking, Reason

MAX_SHOWN = 10_000
_FORMAT = "1"
_RAW_DEFLATE = -9


def write_cursor(shown: Sequence[int]) -> str:
    """It holds the places already shown, so pages neither repeat nor skip when data changes."""
    # The gaps between sorted keys compress to about a byte each. The latest keep their order, for
    # the limit on chains.
    keys = [0, *sorted(shown[:-CHAIN_WINDOW]), *shown[-CHAIN_WINDOW:]]
    gaps = [after - before for before, after in pairwise(keys)]
    deflate = zlib.compressobj(wbits=_RAW_DEFLATE, memLevel=1)
    packed = deflate.compress(pack(f"<{len(gaps)}i", *gaps)) + deflate.flush()
    return _FORMAT + urlsafe_b64encode(packed).rstrip(b"=").decode()


def read_cursor(cursor: str | None, n_pois: int) -> tuple[int, ...]:
    if not cursor:
        return ()
    inflate = zlib.decompressobj(_RAW_DEFLATE)
    try:
        raw = inflate.decompress(urlsafe_b64decode(cursor[1:] + "=="), 4 * (MAX_SHOWN + 1))
        shown = tuple(accumulate(unpack(f"<{len(raw) // 4}i", raw)))
    except (ValueError, zlib.error, StructError):
        raise bad_cursor() from None
    if len(shown) > MAX_SHOWN:
        detail = f"A list can be paged for {MAX_SHOWN:,} places. Narrow it with a filter."
        raise Problem(detail, field="cursor")
    if (
        cursor[0] != _FORMAT
        or not inflate.eof
        or not (shown and min(shown) >= 0 and max(shown) < n_pois)
    ):
        raise bad_cursor()
    return shown


_TEXTS = {
    Reason.SIMILAR_TASTE: "Liked by people who go to {}",
    Reason.VISITED_TOGETHER: "Often visited with {}",
    Reason.OFTEN_NEXT: "Often comes after {}",
    Reason.NEAR_VISITED: "Close to {}",
    Reason.SAME_CATEGORY: "The same kind of place as {}",
    Reason.VISITED_BEFORE: "You have been here before",
    Reason.USUAL_HOUR: "You often come here at this hour",
    Reason.POPULAR_NEARBY: "Popular nearby",
    Reason.POPULAR: "Popular",
    Reason.NEARBY: "Nearby",
    Reason.TRENDING: "Trending now",
    Reason.GOOD_HOUR: "A good time to go",
    Reason.NEW_TO_TRY: "Something new to try",
}
_REASONS = {reason.value: (reason.name.lower(), text) for reason, text in _TEXTS.items()}


class RenderedResponse(NamedTuple):
    """All of a response that may be cached."""

    model_version: str | None
    strategy: str
    pois: str  # keys between commas, as the impression log keeps them
    json_tail: bytes  # the JSON object without its opening brace

    def body(self, **first: str) -> bytes:
        """The JSON with these members, such as `request_id`, in front."""
        return orjson.dumps(first)[:-1] + b"," + self.json_tail


def render(
    ranking: Ranking,
    query: Query,
    replica: CatalogueReplica,
    model_version: str | None,
    geojson: bool,
) -> RenderedResponse:
    keys = ranking.pois.tolist()
    items = _items(ranking, replica)
    document: dict[str, Any] = {"model_version": model_version, "strategy": ranking.strategy}
    if ranking.legs_km is not None:
        document["total_km"] = round(float(ranking.legs_km.sum()), 3)
    document |= as_features(orjson.loads(items)) if geojson else {"items": orjson.Fragment(items)}
    document["next_cursor"] = write_cursor([*query.shown, *keys]) if ranking.more else None
    pois = f",{','.join(map(str, keys))},"
    return RenderedResponse(model_version, ranking.strategy, pois, orjson.dumps(document)[1:])


def _items(ranking: Ranking, replica: CatalogueReplica) -> bytes:
    """Each place's stored JSON, continued. Unknown numbers are NaN, which orjson writes as null."""
    keys, km = ranking.pois, ranking.distances_km
    scored = [
        {"group": GROUPS[group], "score": score, "distance_km": distance_km, "reason": reason}
        for group, score, distance_km, reason in zip(
            replica.catalogue.group[keys].tolist(),
            ranking.scores.round(6).tolist(),
            [None] * len(keys) if km is None else km.round(3).tolist(),
            _reasons(ranking, replica),
            strict=True,
        )
    ]
    if ranking.legs_km is not None and ranking.arrivals is not None:
        for stop, leg_km, arrival in zip(scored, ranking.legs_km, ranking.arrivals, strict=True):
            arrives_at = f"{datetime.fromtimestamp(arrival, UTC):%Y-%m-%dT%H:%M:%SZ}"
            stop |= {"leg_km": round(float(leg_km), 3), "arrives_at": arrives_at}
    pairs = zip(replica.records.json[keys].tolist(), map(orjson.dumps, scored), strict=True)
    return b"[%b]" % b",".join([b"%b,%b" % (stored, rest[1:]) for stored, rest in pairs])


def _reasons(ranking: Ranking, replica: CatalogueReplica) -> list[dict[str, Any]]:
    records, reasons = replica.records, []
    for reason, visit in zip(ranking.reasons.tolist(), ranking.reason_pois.tolist(), strict=True):
        kind, text = _REASONS[reason]
        poi_id = None if visit < 0 else records.poi_id[visit]
        name = (poi_id and records.name[visit]) or "a place you visited"
        reasons.append({"kind": kind, "poi_id": poi_id, "text": text.format(name)})
    return reasons
