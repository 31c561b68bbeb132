"""The validated types that requests are made of, and the limits that imports share."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from wherenext.app.database.clock import as_datetime
from wherenext.app.database.tables import NO_TIME
from wherenext.app.problem import Problem

MAX_ID_LENGTH = 256
MAX_TEXT_LENGTH = 1000
EARLIEST_TIME = datetime(1970, 1, 1, tzinfo=UTC)
# Room for a phone's clock, or a local time sent as UTC.
MAX_TIME_AHEAD = timedelta(days=1)


MAX_BATCH = 5000
MAX_FIELDS = 100
# PostgreSQL cannot store NUL. Pydantic itself refuses a lone surrogate.
NO_NUL = r"^[^\x00]*$"
# A query string turns the unescaped plus of an offset into a space.
_ISO = re.compile(r"\d{8}|(\d{4}-?\d\d-?\d\d[T ][\d:.,]+)(?:Z|[+-][\d:]+| ([\d:]+))?")
# 20240314, 202403141805 or 20240314180500. With the hour alone, it is also a time of our day.
_DATE_DIGITS = re.compile(
    r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])([0-2]\d([0-5]\d){1,2})?(\.0)?"
)


def invalid(message: str) -> PydanticCustomError:
    return PydanticCustomError("invalid", message)


def missing(field: str, message: str) -> ValidationError:
    """Lets a rule about several fields name the one to add."""
    error = InitErrorDetails(type=invalid(message), loc=(field,), input=None)
    return ValidationError.from_exception_data("Input", [error])


def bad_cursor() -> Problem:
    return Problem("Send the next_cursor of the last page, unchanged.", field="cursor")


def from_micros(micros: int) -> datetime | None:
    return None if micros == NO_TIME else as_datetime(micros)


def _digits(value: object) -> object:
    if isinstance(value, float):
        raise invalid("A number with a point or an exponent loses digits: send it as a string")
    return str(value) if type(value) is int else value


def _read_time(value: object, read_unix: ValidatorFunctionWrapHandler) -> datetime:
    """Python reads more of ISO 8601 than pydantic does, such as `+01` and `20240314T1805Z`."""
    iso = _ISO.fullmatch(value) if isinstance(value, str) else None
    if not iso and isinstance(value, int | float | str) and _DATE_DIGITS.fullmatch(str(value)):
        raise invalid(
            "This number looks like a date, but would count as Unix time. Send a date as a string,"
            " such as 2024-03-14"
        )
    try:
        if iso:
            return datetime.fromisoformat(f"{iso[1]}+{iso[2]}" if iso[2] else iso[0])
        return read_unix(value)
    except ValueError:
        raise invalid(
            "Send ISO 8601, such as 2025-05-01T18:30:00Z, or Unix seconds or milliseconds"
        ) from None


def _in_utc(moment: datetime) -> datetime:
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if moment < EARLIEST_TIME:
        raise invalid("The time is before 1970")
    return moment


def _not_ahead(moment: datetime) -> datetime:
    if moment > datetime.now(UTC) + MAX_TIME_AHEAD:
        raise invalid("The time is over a day ahead: send ISO 8601, Unix seconds or milliseconds")
    return moment


TextId = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_LENGTH, pattern=NO_NUL)]
Id = Annotated[TextId, BeforeValidator(_digits, json_schema_input_type=TextId | int)]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT_LENGTH, pattern=NO_NUL)]
# Padding must not make " Home" a public category.
Label = Annotated[Text, AfterValidator(str.strip)]
Flag = Annotated[bool, Field(strict=True)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Latitude = Annotated[Number, Field(ge=-90, le=90)]
Longitude = Annotated[Number, Field(ge=-180, le=180)]
Time = Annotated[
    datetime,
    WrapValidator(_read_time, json_schema_input_type=str | float),
    AfterValidator(_in_utc),
]
PastTime = Annotated[Time, AfterValidator(_not_ahead)]
TIME_FORMATS = "ISO 8601 (UTC if it has no offset), Unix seconds or Unix milliseconds."


class Input(BaseModel):
    """Refuses a misspelt field, which would otherwise be lost in silence."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _within_limits(cls, given: object) -> object:
        """pydantic makes an error of each item before it counts them, at a kilobyte apiece."""
        if isinstance(given, dict):
            if len(given) > MAX_FIELDS:
                raise invalid(f"It has {len(given):,} fields, of which most are unknown")
            for name, value in given.items():
                if isinstance(value, list) and len(value) > MAX_BATCH and name in cls.model_fields:
                    raise missing(name, f"No list may have over {MAX_BATCH:,} items")
        return given


class Positioned(Input):
    lat: Latitude | None = None
    lon: Longitude | None = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise missing("lat" if self.lat is None else "lon", "Give both lat and lon, or neither")
        return self


class PlaceInput(Input):
    """Has a place's `lat` and `lon`. As in files, 0,0 is what a device sends that has no fix."""

    @model_validator(mode="after")
    def _origin_is_unknown(self) -> Self:
        if vars(self)["lat"] == vars(self)["lon"] == 0:
            vars(self).update(lat=None, lon=None)
        return self


def one_or_many(model: Any) -> WrapValidator:
    """For a body of `model | list[model]`: reports the errors of the first item that has any."""
    many = TypeAdapter(Annotated[list[model], Field(max_length=MAX_BATCH, fail_fast=True)])
    return WrapValidator(
        lambda body, _: (
            many.validate_python(body) if isinstance(body, list) else model.model_validate(body)
        )
    )
