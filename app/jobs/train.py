"""The work of one job: from the database to a file in the model store."""

from dataclasses import replace

import numpy as np
import orjson
from sqlalchemy import Connection, bindparam, func, select

from wherenext.app.checkins.arrays import dataset_of, in_history_order
from wherenext.app.checkins.times import VISIT_TIME
from wherenext.app.database.engine import Database
from wherenext.app.database.errors import as_problem
from wherenext.app.database.tables import checkins, state
from wherenext.app.jobs.result import JobResult, changes_between, stored_tuning, with_tuning
from wherenext.app.models.registry import active_and_pinned
from wherenext.app.pois.store import POI_ROW
from wherenext.app.problem import Problem
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore
from wherenext.recommender.model import Model
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.recommender.types import UnusableModel
from wherenext.training import pipeline
from wherenext.training.config import Progress
from wherenext.training.dataset import Dataset

# Bounds the memory that rows take as Python objects.
USERS_AT_ONCE = 2000

_CHECKINS = select(
    checkins.c.user_key,
    checkins.c.poi_key,
    VISIT_TIME,
    checkins.c.visits,
    func.coalesce(checkins.c.arrival, 0),
    func.coalesce(checkins.c.rating, 0),
).where(checkins.c.user_key >= bindparam("first"), checkins.c.user_key < bindparam("stop"))
_ROW = np.dtype(
    [
        ("user", "i4"),
        ("poi", "i4"),
        ("time", "i8"),
        ("visits", "i4"),
        ("arrival", "i8"),
        ("rating", "f4"),
    ]
)


def load_dataset(database: Database) -> Dataset:
    """Everything that training needs, as of one moment."""
    with database.snapshot() as connection:
        users, poi_count = connection.execute(
            select(state.c.next_user_key, state.c.next_poi_key)
        ).one()
        parts = [_read_checkins(connection, first) for first in range(0, users + 1, USERS_AT_ONCE)]
        catalogue = _read_pois(connection, poi_count)
    user_key, poi, time, visits, rating = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    rated = np.where(rating > 0, rating, np.nan) if rating.any() else None
    return replace(dataset_of(user_key, poi, time, visits, catalogue), rating=rated)


def _read_checkins(connection: Connection, first: int) -> tuple[np.ndarray, ...]:
    with connection.execute(_CHECKINS, {"first": first, "stop": first + USERS_AT_ONCE}) as result:
        rows = np.fromiter(result.cursor.fetchall(), _ROW)
    *columns, order = in_history_order(
        *(rows[n] for n in ("user", "poi", "time", "visits", "arrival"))
    )
    return *columns, rows["rating"][order]


def _read_pois(connection: Connection, count: int) -> PoiTable:
    """A place's key is its row, so a key without a place gets a hidden one."""
    rows = {row[0]: row for row in connection.execute(select(*POI_ROW))}
    return PoiTable.from_rows(rows.get(key) or PoiRow(key, hidden=True) for key in range(count))


def train_and_store(
    settings: Settings, tune_seconds: float | None, progress: Progress
) -> JobResult:
    progress("Reading check-ins", 0)
    database = Database.open(settings)
    dataset = load_dataset(database)
    with database.read() as connection:
        changes, (active, _) = stored_tuning(connection), active_and_pinned(connection)
    database.close()
    if not len(dataset):
        raise Problem("There are no check-ins to train on. Load some with `wherenext import`.")

    store, tuned = ModelStore(settings.model_location), None
    if tune_seconds is not None:
        best = pipeline.tuned(
            dataset, with_tuning(settings.training, changes), tune_seconds, progress
        )
        changes = tuned = changes_between(settings.training, best)
    config = with_tuning(settings.training, changes)
    trained = pipeline.train(dataset, config, settings.policy, progress, _load(store, active))

    version = None
    if trained.model.is_finite():
        progress("Publishing", 0)
        try:
            version = store.publish(trained.model.to_arrays())
        except OSError as error:
            raise as_problem(error) or Problem(f"Cannot store the model: {error}") from None
    # JSON has no NaN, and orjson writes null for it.
    metrics = orjson.loads(orjson.dumps(trained.metrics, option=orjson.OPT_SERIALIZE_NUMPY))
    return JobResult(version, metrics, config.model_dump(mode="json"), tuned)


def _load(store: ModelStore, version: str | None) -> Model | None:
    """A model that cannot be read is no reason not to replace it."""
    try:
        return Model.from_arrays(store.load(version)) if version else None
    except (UnusableModel, OSError):
        return None
