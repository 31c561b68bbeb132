"""Check-ins as callers send and see them."""

import re
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from wherenext.app.fields import TIME_FORMATS, Id, Number, PastTime, PlaceInput, Positioned

_DERIVED_ID = re.compile(r"(.+)@(-?[0-9]{1,18})", re.DOTALL)


class CheckIn(Positioned, PlaceInput):
    """`lat` and `lon` are the place's position. They create the place if it is unknown."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"user_id": "u1", "poi_id": "p17", "timestamp": "2025-05-01T18:30:00Z"}]
        }
    )

    user_id: Id
    poi_id: Id
    timestamp: PastTime | None = Field(None, description=f"{TIME_FORMATS} Now, if left out.")
    checkin_id: Id | None = Field(None, description="Your own id, unique among all check-ins.")
    rating: Number | None = Field(
        None, ge=1, le=5, description="Send the check-in again to add or change it."
    )


class Receipt(TypedDict):
    """`checkin_ids` has the id of each check-in sent, in order, whether new or a duplicate."""

    stored: int
    duplicates: int
    checkin_ids: list[str]


class StoredCheckIn(BaseModel):
    checkin_id: str
    poi_id: str
    name: str | None
    category: str | None
    lat: float | None
    lon: float | None
    timestamp: datetime | None = Field(description="Null for imported visits that had no time.")
    rating: float | None
    visits: int = Field(description="More than 1 only for an imported count of visits.")


class CheckInPage(BaseModel):
    total: int
    items: list[StoredCheckIn]
    next_cursor: str | None


def derived_id(poi_id: str, time: int) -> str:
    """Names a check-in that came without an id. It is unique within one user's history."""
    return f"{poi_id}@{time}"


def read_derived_id(checkin_id: str) -> tuple[str, int] | None:
    """The place and time, if the id has that form."""
    derived = _DERIVED_ID.fullmatch(checkin_id)
    return (derived[1], int(derived[2])) if derived else None
