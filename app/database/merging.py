"""Moves check-ins and feedback from one user to another, or from one place to another."""

from typing import Literal

from sqlalchemy import ColumnElement, Connection, FromClause, Table, delete, exists, update

from wherenext.app.database.tables import NO_TIME, checkins, feedback
from wherenext.recommender.types import FEEDBACK_KINDS

_GIVEN_ONCE = [name for name, kind in FEEDBACK_KINDS.items() if kind.once]


def move_events(
    connection: Connection, column: Literal["user_key", "poi_key"], source: int, target: int
) -> int:
    """Drops those that the target has already. Returns how many check-ins moved."""
    other = "poi_key" if column == "user_key" else "user_key"

    # Two counts of visits are not duplicates, so they add up.
    theirs = checkins.alias()
    connection.execute(
        update(checkins)
        .where(checkins.c[column] == target, checkins.c.time == NO_TIME)
        .where(theirs.c[column] == source, theirs.c.time == NO_TIME)
        .where(theirs.c[other] == checkins.c[other])
        .values(visits=checkins.c.visits + theirs.c.visits)
    )

    def move(table: Table, twins: FromClause, *same: ColumnElement[bool]) -> int:
        twin = exists().where(twins.c[column] == target, twins.c[other] == table.c[other], *same)
        moving = update(table).where(table.c[column] == source, ~twin).values({column: target})
        moved = connection.execute(moving).rowcount
        connection.execute(delete(table).where(table.c[column] == source))
        return moved

    given = feedback.alias()
    repeats = (given.c.time == feedback.c.time) | given.c.kind.in_(_GIVEN_ONCE)
    move(feedback, given, given.c.kind == feedback.c.kind, repeats)
    return move(checkins, theirs, theirs.c.time == checkins.c.time)
