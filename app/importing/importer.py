"""Files into the database: check all of them, then store them."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from sqlalchemy import and_, func, select

from app.database.database import Database
from app.database.tables import NO_TIME, pois
from app.importing.options import DEFAULTS, ImportOptions
from app.importing.report import Report
from app.importing.sources import find_tables
from app.importing.staging import Staged, stage
from app.importing.storing.checkin_ids import refuse_reused_ids
from app.importing.storing.checkins import store_checkins
from app.importing.storing.feedback import store_feedback
from app.importing.storing.places import store_places
from app.importing.storing.turns import Turns
from recommender.policy import VISITORS_TO_GO_PUBLIC
from training.progress import Progress, silent

_HELD_BACK = and_(
    pois.c.provisional, pois.c.private.is_(None), pois.c.visitors < VISITORS_TO_GO_PUBLIC
)
_GAPS = select(func.count().filter(_HELD_BACK), func.count().filter(pois.c.lat.is_(None))).where(
    ~pois.c.deleted
)


def import_files(
    database: Database,
    checkin_paths: Sequence[Path],
    pois_path: Path | None = None,
    options: ImportOptions = DEFAULTS,
    progress: Progress = silent,
) -> Report:
    """Raises a Problem, with nothing stored, unless every row is good or set aside."""
    with stage(find_tables(checkin_paths, pois_path, options), options, progress) as staged:
        refuse_reused_ids(database, staged)
        report = Report(
            staged.readings,
            dry_run=options.dry_run,
            invalid=staged.invalid.count,
            invalid_rows=options.invalid_rows,
            span=_span(staged),
        )
        if options.dry_run:
            return report
        turns = Turns(database)
        poi_keys = store_places(turns, staged, report, progress)
        store_checkins(turns, staged, poi_keys, report, progress)
        store_feedback(turns, staged, poi_keys, report)
    with database.read() as connection:
        report.held_back, report.unplaced = connection.execute(_GAPS).one()
    return report


def _span(staged: Staged) -> list[str]:
    """The first and last time, in which a misreading shows at a glance."""
    time = pl.from_epoch("time", "us")
    timed = staged.checkins.rows().filter(pl.col("time") != NO_TIME)
    ends = timed.select(first=time.min(), last=time.max()).collect(engine="streaming").row(0)
    return [f"{end:%Y-%m-%d %H:%M}" for end in ends if end]
