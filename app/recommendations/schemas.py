"""The shape of a response. These models document it; `response` renders it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from wherenext.recommender import types

_KINDS = tuple(reason.name.lower() for reason in types.Reason)


class Reason(BaseModel):
    kind: Literal[*_KINDS]  # type: ignore[valid-type]
    poi_id: str | None = Field(description="The visit behind it, unless that is now hidden.")
    text: str


class Item(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "poi_id": "p17",
                    "name": "Harbour Books",
                    "category": "Bookstore",
                    "lat": 40.7336,
                    "lon": -74.0031,
                    "score": 0.82,
                    "distance_km": 0.4,
                    "reason": {
                        "kind": "visited_together",
                        "poi_id": "p3",
                        "text": "Often visited with Pier Café",
                    },
                }
            ]
        }
    )

    poi_id: str
    name: str | None
    category: str | None
    lat: float | None
    lon: float | None
    score: float = Field(description="From 0 to 1, comparable within one list.")
    distance_km: float | None = Field(description="From the `lat` and `lon` that were sent.")
    reason: Reason
    leg_km: float | None = Field(None, description="In a tour: from the stop before.")


class PoiList(BaseModel):
    request_id: str = Field(description="Send it with a click, to credit this list.")
    model_version: str | None
    strategy: types.Strategy = Field(description="What really answered.")
    items: list[Item]
    next_cursor: str | None = Field(description="Null on the last page.")
    total_km: float | None = Field(None, description="In a tour: the whole walk.")


class UserList(PoiList):
    user_id: str


class UserLists(BaseModel):
    results: list[UserList]
