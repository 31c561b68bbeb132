"""The operator's overview: totals, and how often impressions led to a click or a visit."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Integer,
    Select,
    Table,
    Text,
    case,
    cast,
    exists,
    func,
    literal_column,
    select,
)

from wherenext.app.database.clock import DAY
from wherenext.app.database.tables import NO_TIME, checkins, feedback, pois, served_lists, users
from wherenext.app.feedback.schemas import Rates
from wherenext.app.fields import EARLIEST_TIME

# Past this many lists, or bytes of their places' keys, rates come from an even sample of that size.
_SAMPLE = 20_000
_SAMPLE_BYTES = 2 << 20
_GROUP = served_lists.c["model_version", "strategy"]
_IS_CLICK = feedback.c.kind == "click"


def _acted_on_a_listed_place(
    dialect: str, table: Table, *where: ColumnElement[bool], days: int
) -> ColumnElement[bool]:
    """One probe of the primary key for each listed place, however long the user's history is."""
    elements = func.json_each if dialect == "sqlite" else func.json_array_elements_text
    array: ColumnElement[Any] = "[" + func.trim(served_lists.c.pois, ",", type_=Text) + "]"
    listed = elements(array if dialect == "sqlite" else cast(array, JSON)).table_valued("value")
    first = select(func.min(table.c.time)).where(
        table.c.user_key == served_lists.c.user_key,
        table.c.poi_key == cast(listed.c.value, Integer),
        table.c.time >= served_lists.c.time,
        *where,
    )
    soon = first.correlate_except(table).scalar_subquery() <= served_lists.c.time + days * DAY
    return exists().select_from(listed).where(soon).correlate(served_lists)


def _outcomes(dialect: str) -> Select[Any]:
    named = served_lists.c.request_id.in_(select(feedback.c.request_id).where(_IS_CLICK))
    unnamed = _IS_CLICK, feedback.c.request_id.is_(None)
    clicked = named | _acted_on_a_listed_place(dialect, feedback, *unnamed, days=1)
    visited = _acted_on_a_listed_place(dialect, checkins, days=7)
    counts = (case((clicked, 1)), served_lists.c.user_key, case((visited, 1)))
    return select(*_GROUP, func.count(), *map(func.count, counts)).group_by(*_GROUP)


def read_rates(connection: Connection) -> list[Rates]:
    """Most recently served first."""
    length = func.coalesce(func.sum(func.length(served_lists.c.pois)), 0)
    counting = select(*_GROUP, func.count(), length).group_by(*_GROUP)
    totals: Sequence[Any] = connection.execute(
        counting.order_by(func.max(served_lists.c.id).desc())
    ).all()
    all_lists, all_bytes = (sum(group[column] for group in totals) for column in (2, 3))
    stride = 1 + max(all_lists // _SAMPLE, all_bytes // _SAMPLE_BYTES)
    sampled_lists = served_lists.c.time % stride == 0
    sample: Iterable[Any] = connection.execute(
        _outcomes(connection.dialect.name).where(sampled_lists)
    )
    outcomes = {(version, strategy): counts for version, strategy, *counts in sample}
    rates = []
    for version, strategy, lists, _ in totals:
        sampled, clicked, known, visited = outcomes.get((version, strategy), [0] * 4)
        rates.append(
            Rates(
                model_version=version,
                strategy=strategy,
                lists=lists,
                click_rate=clicked / sampled if sampled else None,
                visit_rate=visited / known if known else None,
            )
        )
    return rates


class Day(BaseModel):
    date: date
    checkins: int


class Overview(BaseModel):
    users: int
    pois: int
    checkins: int
    checkins_per_day: list[Day] = Field(description="UTC days, up to the newest check-in's.")
    served_lists: int
    fallback_share: float | None = Field(description="Of served lists, those not personalized.")
    rates: list[Rates]


def read_overview(connection: Connection, days: int) -> Overview:
    totals = select(func.count(), func.max(checkins.c.time))
    n_checkins, newest = connection.execute(totals).one()
    rates = read_rates(connection)
    served = sum(group.lists for group in rates)
    fallbacks = sum(group.lists for group in rates if group.strategy != "personalized")
    return Overview(
        users=connection.scalar(select(func.count()).select_from(users)) or 0,
        pois=connection.scalar(select(func.count()).where(~pois.c.deleted)) or 0,
        checkins=n_checkins,
        checkins_per_day=[] if newest in (None, NO_TIME) else _per_day(connection, newest, days),
        served_lists=served,
        fallback_share=fallbacks / served if served else None,
        rates=rates,
    )


def _per_day(connection: Connection, newest: int, days: int) -> list[Day]:
    last = newest // DAY
    first = max(0, last - days + 1)
    day = checkins.c.time.op("/")(literal_column(str(DAY)))
    counting = select(day, func.count()).where(checkins.c.time >= first * DAY).group_by(day)
    counts = dict(connection.execute(counting).all())
    return [
        Day(date=EARLIEST_TIME.date() + timedelta(days=day), checkins=counts.get(day, 0))
        for day in range(first, last + 1)
    ]
