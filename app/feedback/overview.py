"""The operator's summary of the data, and of how the served lists fare."""

from datetime import date, timedelta

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, literal_column, select

from app.database.clock import DAY
from app.database.tables import NO_TIME, checkins, pois, users
from app.feedback.rates import read_rates
from app.feedback.schemas import Rates
from app.limits import EARLIEST_TIME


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
