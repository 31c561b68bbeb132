"""How often served lists led to a click or a visit, for each model version and strategy."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, Text, case, cast, exists, func, select

from app.database.clock import DAY
from app.database.tables import checkins, feedback
from app.feedback.schemas import Rates
from app.feedback.served import served_lists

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
