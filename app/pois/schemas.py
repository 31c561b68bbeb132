"""Places as callers send and see them."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal

import orjson
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from wherenext.app.fields import (
    Flag,
    Id,
    Input,
    Label,
    Latitude,
    Longitude,
    PlaceInput,
    Positioned,
    Text,
    Time,
    invalid,
)
from wherenext.recommender.groups import GROUPS
from wherenext.recommender.hours import readable_hours

MAX_LABELS = 50
MAX_ATTRIBUTES_BYTES = 8192
MAX_DEPTH = 20
Visibility = Literal["public", "held_back", "private", "hidden", "closed"]
Group: Any = Literal[*GROUPS]


def _hours(text: str) -> str | None:
    if text and not (text := readable_hours(text) or ""):
        raise invalid("Use OpenStreetMap's syntax, such as Mo-Fr 08:00-18:00; Sa 10:00-14:00")
    return text or None


def _attributes(value: dict[str, Any]) -> dict[str, Any]:
    try:
        size = len(orjson.dumps(value))
        json.dumps(value, allow_nan=False)  # orjson would write null in silence
    except (TypeError, ValueError) as error:
        raise invalid(f"Not plain JSON: {error}") from None
    if size > MAX_ATTRIBUTES_BYTES or _too_deep(value):
        raise invalid(f"At most {MAX_ATTRIBUTES_BYTES:,} bytes of JSON, nested {MAX_DEPTH} deep")
    return value


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [x for values in inside for x in values if x and isinstance(x, dict | list)]
    return bool(level)


Labels = Annotated[
    list[Label],
    Field(max_length=MAX_LABELS),
    AfterValidator(lambda labels: list(dict.fromkeys(filter(None, labels)))),
]
Price = Annotated[int, Field(strict=True, ge=1, le=4)]


class PoiDetails(PlaceInput):
    """What describes a place. Each field is a column of its table, and comes with it in lists."""

    name: Text | None = None
    category: Label | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    region: Label | None = None
    categories: Labels | None = Field(None, description="Further categories, beside `category`.")
    tags: Labels | None = Field(None, examples=[["vegan", "terrace"]])
    chain: Label | None = Field(None, description="Without it, places of one name are one chain.")
    price: Price | None = Field(None, description="From 1 to 4.")
    opening_hours: Annotated[Text, AfterValidator(_hours)] | None = Field(
        None,
        description="OpenStreetMap's syntax, in the time zone of the place's position.",
        examples=["Mo-Fr 08:00-18:00; Sa 20:00-03:00"],
    )
    ends_at: Time | None = Field(None, description="From then on it is in no list.")
    attributes: Annotated[dict[str, Any], AfterValidator(_attributes)] | None = Field(
        None, description="A JSON object of your own, such as the address of a photo."
    )

    @field_validator("name", "category", "region", "chain")
    @classmethod
    def _empty_is_none(cls, text: str | None) -> str | None:
        """As in a file, so that an export reads back the same."""
        return text or None


class PoiPatch(PoiDetails):
    """Changes only the fields that it names. Null clears one."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"category": "Bookstore"}]})

    closed: Flag = Field(False, description="A place that is closed for good is in no list.")
    hidden: Flag = Field(False, description="A hidden place is in no list. Left out, it stays.")
    private: Flag | None = Field(
        None,
        description="True: only its visitors are shown it. False: it is never held back as a"
        " possible home. Left out, or null in a PUT, it stays as it was.",
    )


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
    group: Any = Field(None, description="Ignored likewise.")
    unlisted: Any = Field(None, description="Ignored likewise.")
    distance_km: Any = Field(None, description="Ignored likewise.")


class NewPoi(PoiFields):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"poi_id": "p3", "name": "Pier Café", "category": "Café"}]}
    )

    poi_id: Id


class ListedPoi(BaseModel):
    """A place as every list gives it."""

    poi_id: str
    name: str | None
    category: str | None
    lat: float | None
    lon: float | None
    region: str | None
    categories: list[str]
    tags: list[str]
    chain: str | None
    price: int | None
    opening_hours: str | None
    ends_at: datetime | None
    attributes: dict[str, Any] | None
    group: Group = Field(description="What kind of place it is taken for.")


class Poi(ListedPoi):
    closed: bool
    hidden: bool
    private: bool | None = Field(description="As you set it. `visibility` has the outcome.")
    visitors: int = Field(description="Distinct users. May lag by a minute.")
    visibility: Visibility = Field(
        description="A `private` or `held_back` place is listed only for its own visitors."
    )
    unlisted: Literal["errand", "nameless", "vague", "dead"] | None = Field(
        description="Why a public place is left out of lists unless asked for."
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


class PoiMerge(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"from_poi_id": "p17-copy"}]})

    from_poi_id: Id = Field(description="The duplicate. Its id then stands for this place.")


class Category(BaseModel):
    category: str
    places: int
    group: Group = Field(description="How the category is understood.")
    treatment: Literal["discover", "errand", "sensitive", "private"] = Field(
        description="Only places to `discover` are listed unasked."
    )


class Categories(BaseModel):
    items: list[Category]
