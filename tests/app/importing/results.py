"""What an import read or stored, as plain values."""

import pytest
from sqlalchemy import select

from wherenext.app.database import tables
from wherenext.app.database.clock import as_datetime
from wherenext.app.importing.options import ImportOptions
from wherenext.app.importing.sniff import find_tables
from wherenext.app.importing.staging import stage
from wherenext.app.problem import Problem
from wherenext.training.config import silent


def read(checkins=None, pois=None, **flags):
    """Check-ins as (user, place, time, visits), and each place's fields that have a value."""
    options = ImportOptions(**flags)
    found = find_tables([checkins] if checkins else [], pois, options)
    with stage(found, options, silent) as staged:
        rows = staged.checkins.rows().sort("origin").select("user_id", "poi_id", "time", "visits")
        events = [(u, p, spelled(time), visits) for u, p, time, visits in rows.collect().rows()]
        places = staged.places().rows_by_key("poi_id", named=True, unique=True)
    return events, {
        id: {k: v for k, v in p.items() if v not in (None, "[]")} for id, p in places.items()
    }


def refusal(*files, **flags):
    with pytest.raises(Problem) as raised:
        read(*files, **flags)
    assert "\n" not in raised.value.detail
    return raised.value.detail


def spelled(time):
    return None if time == tables.NO_TIME else as_datetime(time).replace(tzinfo=None).isoformat(" ")


def stored(database):
    """Everything that users stored, free of keys and revisions."""
    users, pois, checkins, feedback = tables.users, tables.pois, tables.checkins, tables.feedback

    def events(table, *columns):
        return (
            select(users.c.user_id, pois.c.poi_id, *table.c[columns])
            .join_from(table, users, users.c.key == table.c.user_key)
            .join(pois, pois.c.key == table.c.poi_key)
        )

    with database.snapshot() as connection:
        visits = events(checkins, "time", "visits", "checkin_id", "rating")
        rows = connection.execute(visits.add_columns(checkins.c.arrival)).all()
        rows.sort(key=lambda row: (row.user_id, row.time, row.arrival or 0, row.poi_id))
        fields = [column for column in pois.c if column.name not in ("key", "revision")]
        return {
            "checkins": [tuple(row[:-1]) for row in rows],
            "pois": {row.poi_id: row._asdict() for row in connection.execute(select(*fields))},
            "feedback": sorted(connection.execute(events(feedback, "kind", "time", "request_id"))),
        }
