"""Renders a ranking as JSON or GeoJSON, with the cursor of its next page."""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from itertools import accumulate, pairwise
from struct import error as StructError
from struct import pack, unpack
from typing import Any, NamedTuple

import orjson

from wherenext.app.fields import bad_cursor
from wherenext.app.pois.geojson import as_features
from wherenext.app.pois.replica import CatalogueReplica
from wherenext.app.problem import Problem
from wherenext.recommender.types import Query, Ranking, Reason

MAX_SHOWN = 10_000
_FORMAT = "1"
_RAW_DEFLATE = -9


def write_cursor(shown: Iterable[int]) -> str:
    """It holds the places already shown, so pages neither repeat nor skip when data changes."""
    # The gaps between sorted keys are small, so they compress to about a byte each.
    gaps = [after - before for before, after in pairwise([0, *sorted(shown)])]
    deflate = zlib.compressobj(wbits=_RAW_DEFLATE, memLevel=1)
    packed = deflate.compress(pack(f"<{len(gaps)}I", *gaps)) + deflate.flush()
    return _FORMAT + urlsafe_b64encode(packed).rstrip(b"=").decode()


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
        for item, leg_km in zip(items, ranking.legs_km.tolist(), strict=True):
            item["leg_km"] = round(leg_km, 3)
    document |= as_features(items) if geojson else {"items": items}
    document["next_cursor"] = write_cursor([*query.shown, *keys]) if ranking.more else None
    pois = f",{','.join(map(str, keys))},"
    return RenderedResponse(model_version, ranking.strategy, pois, orjson.dumps(document)[1:])


def _items(ranking: Ranking, replica: CatalogueReplica) -> list[dict[str, Any]]:
    """Unknown numbers are NaN, which orjson writes as null."""
    details, catalogue, keys = replica.details, replica.catalogue, ranking.pois
    km = ranking.distances_km
    return [
        {
            "poi_id": poi_id,
            "name": name,
            "category": category,
            "lat": lat,
            "lon": lon,
            "score": score,
            "distance_km": distance_km,
            "reason": reason,
        }
        for poi_id, name, category, lat, lon, score, distance_km, reason in zip(
            details.poi_id[keys].tolist(),
            details.name[keys].tolist(),
            details.category[keys].tolist(),
            catalogue.lat[keys].tolist(),
            catalogue.lon[keys].tolist(),
            ranking.scores.round(6).tolist(),
            [None] * len(keys) if km is None else km.round(3).tolist(),
            _reasons(ranking, replica),
            strict=True,
        )
    ]


def _reasons(ranking: Ranking, replica: CatalogueReplica) -> list[dict[str, Any]]:
    details, active, reasons = replica.details, replica.catalogue.active, []
    for reason, visit in zip(ranking.reasons.tolist(), ranking.reason_pois.tolist(), strict=True):
        kind, text = _REASONS[reason]
        visit_id, name = None, "a place you visited"
        if visit >= 0 and active[visit]:
            visit_id = details.poi_id[visit]
            name = details.name[visit] or details.category[visit] or visit_id
        reasons.append({"kind": kind, "poi_id": visit_id, "text": text.format(name)})
    return reasons
