import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.programs import eventually
from tests.support.town import QUICK_TRAINING, job_when, publish
from wherenext.app.jobs.queue import (
    MAX_ATTEMPTS,
    claim_new,
    claim_queued,
    enqueue,
    find_job,
    recent_jobs,
)
from wherenext.app.jobs.result import JobResult, changes_between, record, stored_tuning, with_tuning
from wherenext.app.jobs.runner import run_job, train_now
from wherenext.app.jobs.worker import Worker
from wherenext.app.models.registry import active_and_pinned
from wherenext.app.problem import Problem
from wherenext.training.config import TrainingConfig

LAPSED = -1  # a lease of this many seconds has ended as soon as it begins


def queue(database):
    with database.exclusive() as connection:
        return enqueue(connection, "admin")


def read(database, query, *arguments):
    with database.read() as connection:
        return query(connection, *arguments)


def trainers():
    children = psutil.Process().children()
    return [child for child in children if "--multiprocessing-fork" in child.cmdline()]


def test_of_many_workers_and_commands_one_trains(database):
    assert queue(database) == queue(database)
    with ThreadPoolExecutor(6) as pool:
        leases = pool.map(lambda claim: claim(database, 60), [claim_queued, claim_new] * 3)
    assert len([lease for lease in leases if lease]) == 1


def test_a_worker_that_lost_its_lease_cannot_publish(settings, database):
    job_id = queue(database)
    stalled, successor = claim_queued(database, LAPSED), claim_queued(database, 60)
    assert stalled.job_id == successor.job_id == job_id
    assert not record(database, settings, stalled, JobResult("late", {}, {}))
    assert record(database, settings, successor, JobResult("timely", {}, {}))
    assert read(database, active_and_pinned) == ("timely", False)


def test_a_job_that_keeps_killing_its_worker_is_given_up(database):
    job_id = queue(database)
    assert all(claim_queued(database, LAPSED) for _ in range(MAX_ATTEMPTS))
    assert claim_queued(database, 60) is None
    job = read(database, find_job, job_id)
    assert job.status == "failed"
    assert "stopped responding" in job.reason


@pytest.mark.backend("sqlite")
def test_training_that_diverges_publishes_nothing_and_says_why(settings, database, town):
    old = publish(settings, database)
    wild = QUICK_TRAINING | {"sstgl": {"max_epochs": 2, "learning_rate": 1e30}}
    with pytest.raises(Problem, match=r"rejected.*not finite"):
        train_now(settings.model_copy(update={"training": TrainingConfig(**wild)}))
    assert read(database, active_and_pinned) == (old, False)


@pytest.mark.backend("sqlite")
@pytest.mark.parametrize("started", [False, True])
def test_a_stop_signal_that_reaches_training_first_costs_no_job(settings, database, town, started):
    job_id = queue(database)
    lease = claim_queued(database, 60)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_job, database, settings, lease)
        eventually(trainers)
        if started:
            eventually(lambda: read(database, find_job, job_id).stage not in (None, "Starting"))
        trainers()[0].send_signal(signal.SIGTERM)
        running.result()
    job = read(database, find_job, job_id)
    assert (job.status, job.attempts) == ("queued", 1)


@pytest.mark.backend("sqlite")
def test_a_job_ends_at_its_time_limit(settings, town):
    with pytest.raises(Problem, match="past its limit"):
        train_now(settings.model_copy(update={"job_time_limit_seconds": 0.1}))
    assert trainers() == []


@pytest.mark.backend("sqlite")
def test_jobs_end_cleanly_when_cancelled_crashed_or_shut_down(settings, database, town, client):
    def start():
        job_id = client.post("/admin/retrain").json()["job_id"]
        job_when(client, job_id, lambda job: job["status"] == "running")
        return job_id, eventually(trainers)[0]

    publish(settings, database)
    with Worker(settings, database).in_background():
        job_id, trainer = start()
        assert "Cancelled" in client.post(f"/admin/jobs/{job_id}/cancel").json()["reason"]
        eventually(lambda: not trainer.is_running())
        assert client.post(f"/admin/jobs/{job_id}/cancel").status_code == 409

        job_id, trainer = start()
        trainer.kill()
        job = job_when(client, job_id, lambda job: job["status"] == "failed")
        assert "out of memory" in job["reason"]

        job_id, trainer = start()
    assert not trainer.is_running()
    job = read(database, find_job, job_id)
    assert (job.status, job.attempts) == ("queued", 0)


@pytest.mark.backend("sqlite")
def test_the_worker_replaces_a_model_whose_file_is_gone(settings, database, town):
    Path(settings.model_location, f"{publish(settings, database)}.model").unlink()
    with Worker(settings, database).in_background():
        eventually(lambda: read(database, recent_jobs, 1)[0].trigger == "missing_model")


def test_tuned_settings_are_kept_and_yield_only_to_the_operators(settings, database):
    best = TrainingConfig(sstgl={"variant": "sep", "temperature": 0.5})
    result = JobResult("tuned", {}, {}, changes_between(TrainingConfig(), best))
    record(database, settings, claim_new(database, 60), result)
    record(database, settings, claim_new(database, 60), JobResult("later", {}, {}))
    record(database, settings, claim_new(database, 60), JobResult("no better", {}, {}, {}))
    changes = read(database, stored_tuning)
    kept = with_tuning(TrainingConfig(), changes)
    assert kept.model_dump() == best.model_dump()
    assert not kept.sstgl.model_fields_set  # so a later search may change them
    mixed = with_tuning(TrainingConfig(sstgl={"temperature": 0.3}), changes).sstgl
    assert (mixed.variant, mixed.temperature) == ("sep", 0.3)
