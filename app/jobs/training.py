"""The work of one job: from the database to a file in the model store."""

import orjson

from app.database.database import Database
from app.database.faults import as_problem
from app.jobs.dataset import load_dataset
from app.jobs.outcome import Outcome
from app.jobs.tuning import changes_between, stored_changes, with_changes
from app.problem import Problem
from app.settings import Settings
from model_store.store import ModelStore
from training import pipeline
from training.progress import Progress


def train_and_store(settings: Settings, tune_seconds: float | None, progress: Progress) -> Outcome:
    progress("Reading check-ins", 0)
    database = Database.open(settings)
    dataset = load_dataset(database)
    with database.read() as connection:
        changes = stored_changes(connection)
    database.close()
    if not len(dataset):
        raise Problem("There are no check-ins to train on. Load some with `wherenext import`.")

    tuned = None
    if tune_seconds is not None:
        best = pipeline.tuned(dataset, settings.training, tune_seconds, progress)
        changes = tuned = changes_between(settings.training, best)
    config = with_changes(settings.training, changes)
    trained = pipeline.train(dataset, config, settings.policy, progress)

    version = None
    if trained.model.is_finite():
        progress("Publishing", 0)
        try:
            version = ModelStore(settings.model_location).publish(trained.model.to_arrays())
        except OSError as error:
            raise as_problem(error) or Problem(f"Cannot store the model: {error}") from None
    # JSON has no NaN, and orjson writes null for it.
    metrics = orjson.loads(orjson.dumps(trained.metrics, option=orjson.OPT_SERIALIZE_NUMPY))
    return Outcome(version, metrics, config.model_dump(mode="json"), tuned)
