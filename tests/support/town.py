"""A small generated town, and models of it that take no training."""

import numpy as np

from tests.support.programs import eventually
from wherenext.app.demo.city import write_city
from wherenext.app.importing.importer import import_files
from wherenext.app.jobs.queue import claim_new
from wherenext.app.jobs.result import JobResult, record
from wherenext.app.jobs.train import load_dataset
from wherenext.model_store.store import ModelStore
from wherenext.training.credibility import weigh
from wherenext.training.ranker.build_model import build_model

USERS, PLACES = 60, 200
QUICK_TRAINING = {
    "sstgl": {"max_epochs": 2},
    "ranker_users": 0,
    "context_checkins": 0,
    "next_checkins": 0,
}


def write_town(folder):
    return write_city(folder, users=USERS, places=PLACES)


def load_town(database, folder):
    checkins, pois = write_town(folder)
    import_files(database, [checkins], pois)


def untrained_model(database, dimensions=8):
    data, rng = load_dataset(database), np.random.default_rng(0)
    users = rng.normal(size=(data.n_users, dimensions)).astype(np.float32)
    places = rng.normal(size=(data.n_pois, dimensions)).astype(np.float32)
    return build_model(weigh(data), users, places)


def publish(settings, database, model=None, **metrics):
    """Ends a job as if training had made this model, and returns the version."""
    lease = claim_new(database, 60)
    arrays = (model or untrained_model(database)).to_arrays()
    version = ModelStore(settings.model_location).publish(arrays)
    assert record(database, settings, lease, JobResult(version, metrics, {}))
    return version


def served_version(client):
    return client.get("/users/user1/recommendations").raise_for_status().json()["model_version"]


def job_when(client, job_id, condition):
    """Waits for the job to meet the condition, and returns it."""

    def look():
        job = client.get(f"/admin/jobs/{job_id}").raise_for_status().json()
        return job if condition(job) else None

    return eventually(look, 240)


def ended(job):
    return job["finished_at"] is not None
