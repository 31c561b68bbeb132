"""The operator's overview: totals, and how often impressions led to a click or a visit."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import (
    ColumnElement,
    Connection,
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

# Past this many lists, rates come from an even sample of about this size.
_SAMPLE = 20_000
_GROUP = served_lists.c["model_version", "strategy"]


def _acted_on_a_listed_place(table: Table, days: int) -> ColumnElement[bool]:
    return (
        (table.c.user_key == served_lists.c.user_key)
        & table.c.time.between(served_lists.c.time, served_lists.c.time + days * DAY)
        & served_lists.c.pois.contains("," + cast(table.c.poi_key, Text) + ",")
    )


_IS_CLICK = feedback.c.kind == "click"
_CLICKED = served_lists.c.request_id.in_(select(feedback.c.request_id).where(_IS_CLICK)) | (
    exists().where(
        _IS_CLICK, feedback.c.request_id.is_(None), _acted_on_a_listed_place(feedback, days=1)
    )
)
_VISITED = exists().where(_acted_on_a_listed_place(checkins, days=7))
_OUTCOMES = select(
    *_GROUP,
    func.count(),
    func.count(case((_CLICKED, 1))),
    func.count(served_lists.c.user_key),
    func.count(case((_VISITED, 1))),
).group_by(*_GROUP)


def read_rates(connection: Connection) -> list[Rates]:
    """Most recently served first."""
    counting = select(*_GROUP, func.count()).group_by(*_GROUP)
    totals: Sequence[Any] = connection.execute(
        counting.order_by(func.max(served_lists.c.id).desc())
    ).all()
    stride = 1 + sum(lists for *_, lists in totals) // _SAMPLE
    sample = connection.execute(_OUTCOMES.where(served_lists.c.time % stride == 0))
    outcomes = {(version, strategy): counts for version, strategy, *counts in sample}
    rates = []
    for version, strategy, lists in totals:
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
