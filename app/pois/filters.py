"""The filters that every list of places takes, in a query string or a body."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from wherenext.app.fields import (
    Id,
    Label,
    Latitude,
    Longitude,
    Number,
    Positioned,
    invalid,
    missing,
)
from wherenext.app.pois.replica import CatalogueReplica
from wherenext.app.pois.schemas import Group, Price
from wherenext.recommender.types import Query

Box = tuple[Longitude, Latitude, Longitude, Latitude]
MAX_CATEGORIES = 200
MAX_IDS = 5000


def _corners(box: object) -> object:
    if not isinstance(box, str):
        return box
    try:
        west, south, east, north = map(float, box.split(","))
    except ValueError:
        raise invalid("Give four numbers: west,south,east,north") from None
    return west, south, east, north


def _upright(box: Box) -> Box:
    if box[1] > box[3]:
        raise invalid("South is above north. The order is west,south,east,north")
    return box


def _listed(value: object) -> object:
    if value is None:
        return ()
    return [value] if isinstance(value, str | int) else value


def _repeatable(item: Any, most: int) -> Any:
    """Takes one value as well as a list, and null, which Go writes for an empty list."""
    many = Annotated[tuple[item, ...], Field(max_length=most)]
    return Annotated[many, BeforeValidator(_listed, json_schema_input_type=many | item | None)]


BoundingBox = Annotated[
    Box,
    BeforeValidator(
        _corners,
        json_schema_input_type=str | Annotated[list[float], Field(min_length=4, max_length=4)],
    ),
    AfterValidator(_upright),
]
Names: Any = _repeatable(Label, MAX_CATEGORIES)
Groups: Any = _repeatable(Group, MAX_CATEGORIES)
Ids: Any = _repeatable(Id, MAX_IDS)


class Filters(Positioned):
    lat: Latitude | None = Field(None, description="With `lon`: favours what is close to here.")
    radius_km: Number | None = Field(None, gt=0, description="Only this close to `lat` and `lon`.")
    bbox: BoundingBox | None = Field(
        None, description="`west,south,east,north`. West above east crosses longitude 180."
    )
    region: Label | None = Field(None, description="Only this region, in any letter case.")
    category: Names = Field(
        (), description="Any of these categories. `Restaurant` matches Thai ones."
    )
    exclude_category: Names = Field((), description="None of these categories.")
    group: Groups = Field((), description="Any of these groups.")
    tag: Names = Field((), description="All of these tags.")
    max_price: Price | None = Field(None, description="Only places known to cost this or less.")
    exclude: Ids = Field((), description="None of these places.")

    @model_validator(mode="after")
    def _radius_has_a_centre(self) -> Self:
        if self.radius_km is not None and self.lat is None:
            raise missing("lat", "radius_km needs lat and lon")
        return self

    def to_query(self, replica: CatalogueReplica, **rest: Any) -> Query:
        return Query(
            position=None if self.lat is None or self.lon is None else (self.lat, self.lon),
            radius_km=self.radius_km,
            bbox=self.bbox,
            region=self.region or None,
            categories=tuple(filter(None, self.category)),
            exclude_categories=tuple(filter(None, self.exclude_category)),
            groups=self.group,
            tags=tuple(filter(None, self.tag)),
            max_price=self.max_price,
            exclude=replica.keys_of(self.exclude),
            **rest,
        )
