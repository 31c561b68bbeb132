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
# PostgreSQL cannot store NUL. Pydantic itself refuses a lone surrogate.
NO_NUL = r"^[^\x00]*$"
# A query string turns the unescaped plus of an offset into a space.
_ISO = re.compile(r"\d{8}|(\d{4}-?\d\d-?\d\d[T ][\d:.,]+)(?:Z|[+-][\d:]+| ([\d:]+))?")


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
    try:
        if isinstance(value, str) and (iso := _ISO.fullmatch(value)):
            return datetime.fromisoformat(f"{iso[1]}+{iso[2]}" if iso[2] else value)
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


class Positioned(Input):
    lat: Latitude | None = None
    lon: Longitude | None = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise missing("lat" if self.lat is None else "lon", "Give both lat and lon, or neither")
        return self


def one_or_many(model: Any) -> WrapValidator:
    """For a body of `model | list[model]`: reports only the errors of the form that was sent."""
    many = TypeAdapter(Annotated[list[model], Field(max_length=MAX_BATCH)])
    return WrapValidator(
        lambda body, _: (
            many.validate_python(body) if isinstance(body, list) else model.model_validate(body)
        )
    )
