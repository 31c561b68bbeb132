"""Any list of places as a GeoJSON FeatureCollection, for callers who ask for it."""

from math import isnan
from typing import Any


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
