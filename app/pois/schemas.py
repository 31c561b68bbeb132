"""Places as callers send and see them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from wherenext.app.fields import Flag, Id, Input, Label, Latitude, Longitude, Positioned, Text

Visibility = Literal["public", "held_back", "private", "hidden"]


class PoiPatch(Input):
    """Changes only the fields that it names. Null clears one."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"category": "Bookstore"}]})

    name: Text | None = None
    category: Label | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    region: Label | None = None
    hidden: Flag = Field(False, description="A hidden place is in no list.")
    private: Flag | None = Field(
        None,
        description="True: only its visitors are shown it. False: it is not held back for having"
        " few visitors. Left out, or null in a PUT, it stays as it was.",
    )

    @field_validator("name", "category", "region")
    @classmethod
    def _empty_is_none(cls, text: str | None) -> str | None:
        """As in a file, so that an export reads back the same."""
        return text or None


class PoiFields(PoiPatch, Positioned):
    """A whole place."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"name": "Harbour Books", "category": "Bookstore", "lat": 40.7336, "lon": -74.0031}
            ]
        }
    )

    poi_id: Id | None = None
    visitors: Any = Field(None, description="Ignored, so that what GET gave can be sent back.")
    visibility: Any = Field(None, description="Ignored likewise.")
    distance_km: Any = Field(None, description="Ignored likewise.")


class NewPoi(PoiFields):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"poi_id": "p3", "name": "Pier Café", "category": "Café"}]}
    )

    poi_id: Id


class Poi(BaseModel):
    poi_id: str
    name: str | None
    category: str | None
    lat: float | None
    lon: float | None
    region: str | None
    hidden: bool
    private: bool | None = Field(description="As you set it. `visibility` has the outcome.")
    visitors: int = Field(description="Distinct users. May lag by a minute.")
    visibility: Visibility = Field(
        description="A `private` or `held_back` place is listed only for its own visitors."
    )


class FoundPoi(Poi):
    distance_km: float | None = Field(description="From the `lat` and `lon` that were sent.")


class PoiPage(BaseModel):
    total: int
    items: list[FoundPoi]
    next_cursor: str | None


class Upserted(BaseModel):
    created: int
    replaced: int


class Category(BaseModel):
    category: str
    places: int


class Categories(BaseModel):
    items: list[Category]
