"""Any list of places as a GeoJSON FeatureCollection, for callers who ask for it."""

from math import isnan
from typing import Any

from fastapi import Request
from pydantic import BaseModel

GEOJSON = "application/geo+json"


def wants_geojson(request: Request) -> bool:
    return GEOJSON in request.headers.get("accept", "")


def as_features(items: list[dict[str, Any]]) -> dict[str, Any]:
    features = [
        {
            "type": "Feature",
            "id": item["poi_id"],
            "geometry": None
            if item["lat"] is None or isnan(item["lat"])
            else {"type": "Point", "coordinates": [item["lon"], item["lat"]]},
            "properties": item,
        }
        for item in items
    ]
    return {"type": "FeatureCollection", "features": features}


def or_geojson(item: type[BaseModel]) -> dict[str, Any]:
    """Documents the GeoJSON form of a response that lists `item`."""
    feature = {
        "type": "object",
        "required": ["type", "id", "geometry", "properties"],
        "properties": {
            "type": {"const": "Feature"},
            "id": {"type": "string"},
            "geometry": {"type": ["object", "null"], "description": "A Point."},
            "properties": {"$ref": f"#/components/schemas/{item.__name__}"},
        },
    }
    collection = {
        "type": "object",
        "description": "Has the members of the JSON form, with `features` for `items`.",
        "required": ["type", "features"],
        "properties": {
            "type": {"const": "FeatureCollection"},
            "features": {"type": "array", "items": feature},
        },
    }
    return {"content": {GEOJSON: {"schema": collection}}}
