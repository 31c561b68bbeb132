"""Files into the database: check all of them, then store them."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from sqlalchemy import Connection, func, select

from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import NO_TIME, pois
from wherenext.app.database.tombstones import running_import
from wherenext.app.importing.categories import describe_categories
from wherenext.app.importing.load_checkins import (
    id_index_deferred,
    refuse_reused_ids,
    store_checkins,
)
from wherenext.app.importing.load_entities import YieldingTransactions, store_pois
from wherenext.app.importing.load_feedback import store_feedback
from wherenext.app.importing.options import DEFAULTS, ImportOptions
from wherenext.app.importing.report import Report
from wherenext.app.importing.sniff import find_tables
from wherenext.app.importing.staging import Staged, stage
from wherenext.recommender.policy import HOUSEHOLD_AND_GUESTS, Policy, is_held_back
from wherenext.training.config import Progress, silent

_UNPLACED = select(func.count()).where(pois.c.lat.is_(None), ~pois.c.deleted)
_UNDECLARED = select(
    *pois.c["category", "categories", "name", "provisional", "visitors", "checkins"]
).where(pois.c.private.is_(None), pois.c.visitors <= HOUSEHOLD_AND_GUESTS, ~pois.c.deleted)


def import_files(
    database: Database,
    checkin_paths: Sequence[Path],
    pois_path: Path | None = None,
    options: ImportOptions = DEFAULTS,
    progress: Progress = silent,
) -> Report:
    """Raises a Problem, with nothing stored, unless every row is good or set aside."""
    with (
        running_import(database) as salt,
        stage(find_tables(checkin_paths, pois_path, options), options, progress) as staged,
    ):
        refuse_reused_ids(database, staged)
        places = staged.places()
        report = Report(
            staged.readings,
            dry_run=options.dry_run,
            invalid=staged.invalid.count,
            invalid_rows=options.invalid_rows,
            span=_span(staged),
            categories=list(describe_categories(places, options.policy)),
        )
        if options.dry_run:
            return report
        transactions = YieldingTransactions(database, salt)
        poi_keys = store_pois(transactions, staged, places, report, progress)
        with id_index_deferred(database, staged):
            store_checkins(transactions, staged, poi_keys, report, progress)
        store_feedback(transactions, staged, poi_keys, report)
    with database.read() as connection:
        report.unplaced = connection.execute(_UNPLACED).scalar_one()
        report.held_back = _held_back(connection, options.policy)
    return report


def _held_back(connection: Connection, policy: Policy) -> int:
    """Reads only the places whose main category does not settle it."""
    category = func.coalesce(pois.c.category, "")
    categories = connection.scalars(select(category).distinct())
    unsure = [name for name in categories if not policy.kind_of(name).recognised]
    rows = execute_in_chunks(connection, _UNDECLARED.where(category.in_(IN_VALUES)), unsure)
    states = ((policy.kind_of(*row[:3]), row[3:]) for row in rows)
    return sum(not kind.private and is_held_back(kind, None, *state) for kind, state in states)


def _span(staged: Staged) -> list[str]:
    """The first and last time, in which a misreading shows at a glance."""
    time = pl.from_epoch("time", "us")
    timed = staged.checkins.rows().filter(pl.col("time") != NO_TIME)
    ends = timed.select(first=time.min(), last=time.max()).collect(engine="streaming").row(0)
    return [f"{end:%Y-%m-%d %H:%M}" for end in ends if end]
