"""The shape of a response. These models document it; `response` renders it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from wherenext.app.pois.schemas import ListedPoi
from wherenext.recommender import types

_KINDS = tuple(reason.name.lower() for reason in types.Reason)


class Reason(BaseModel):
    kind: Literal[*_KINDS]  # type: ignore[valid-type]
    poi_id: str | None = Field(
        description="The visit behind it, where there is one that is fit to name."
    )
    text: str


class Item(ListedPoi):
    score: float = Field(description="From 0 to 1, comparable within one list.")
    distance_km: float | None = Field(description="From the `lat` and `lon` that were sent.")
    reason: Reason
    leg_km: float | None = Field(None, description="In a tour: from the stop before.")
    arrives_at: datetime | None = Field(None, description="In a tour: when the walk gets there.")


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
