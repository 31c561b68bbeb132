"""Writes a ranking as JSON or GeoJSON, in the shape that `schemas` documents."""

from typing import Any, NamedTuple

import orjson

from app.geojson import as_features
from app.lists.cursor import write_cursor
from app.pois.directory import Directory
from recommender.query import Query, Ranking, Reason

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


class Answer(NamedTuple):
    """All of a response that may be cached."""

    model_version: str | None
    strategy: str
    pois: str  # keys between commas, as the record of served lists keeps them
    members: bytes  # the JSON object without its opening brace

    def body(self, **first: str) -> bytes:
        """The JSON with these members, such as `request_id`, in front."""
        return orjson.dumps(first)[:-1] + b"," + self.members


def render(
    ranking: Ranking, query: Query, directory: Directory, model_version: str | None, geojson: bool
) -> Answer:
    keys = ranking.pois.tolist()
    items = _items(ranking, directory)
    document: dict[str, Any] = {"model_version": model_version, "strategy": ranking.strategy}
    if ranking.legs_km is not None:
        document["total_km"] = round(float(ranking.legs_km.sum()), 3)
        for item, leg_km in zip(items, ranking.legs_km.tolist(), strict=True):
            item["leg_km"] = round(leg_km, 3)
    document |= as_features(items) if geojson else {"items": items}
    document["next_cursor"] = write_cursor([*query.shown, *keys]) if ranking.more else None
    pois = f",{','.join(map(str, keys))},"
    return Answer(model_version, ranking.strategy, pois, orjson.dumps(document)[1:])


def _items(ranking: Ranking, directory: Directory) -> list[dict[str, Any]]:
    """Unknown numbers are NaN, which orjson writes as null."""
    cards, catalogue, keys = directory.cards, directory.catalogue, ranking.pois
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
            cards.poi_id[keys].tolist(),
            cards.name[keys].tolist(),
            cards.category[keys].tolist(),
            catalogue.lat[keys].tolist(),
            catalogue.lon[keys].tolist(),
            ranking.scores.round(6).tolist(),
            [None] * len(keys) if km is None else km.round(3).tolist(),
            _reasons(ranking, directory),
            strict=True,
        )
    ]


def _reasons(ranking: Ranking, directory: Directory) -> list[dict[str, Any]]:
    cards, active, reasons = directory.cards, directory.catalogue.active, []
    for reason, visit in zip(ranking.reasons.tolist(), ranking.because.tolist(), strict=True):
        kind, text = _REASONS[reason]
        visit_id, name = None, "a place you visited"
        if visit >= 0 and active[visit]:
            visit_id = cards.poi_id[visit]
            name = cards.name[visit] or cards.category[visit] or visit_id
        reasons.append({"kind": kind, "poi_id": visit_id, "text": text.format(name)})
    return reasons
