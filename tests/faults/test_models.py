"""Dying workers, damaged files and model swaps, under load."""

import sys
from pathlib import Path

import psutil
import pytest

from tests.support.programs import eventually
from tests.support.town import (
    QUICK_TRAINING,
    ended,
    job_when,
    publish,
    served_version,
    untrained_model,
)
from tests.support.traffic import Traffic
from wherenext.model_store.store import ModelStore


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return lambda: not any(map(alive, processes))


@pytest.mark.backend("postgresql")
def test_a_job_survives_workers_killed_while_training_and_publishing(
    settings, database, town, wherenext
):
    old = publish(settings, database)
    store = ModelStore(settings.model_location)
    server = wherenext.serve("--no-retrain")
    options = {"training": QUICK_TRAINING, "job_lease_seconds": 1}
    job_id = server.client.post("/admin/retrain").json()["job_id"]
    with Traffic(server, threads=1, pause=0.1) as traffic:
        first = wherenext.start("worker", **options)
        worker = psutil.Process(first.process.pid)
        # The trainer's own child, which runs torch, is the last to start.
        eventually(lambda: any(child.children() for child in worker.children()))
        family = worker.children(recursive=True)
        first.kill()
        eventually(gone(family), 20)

        second = wherenext.start("worker", **options)
        job_when(server.client, job_id, lambda job: job["attempts"] == 2)
        # The lock holds the worker between storing the file and recording it.
        with database.exclusive():
            eventually(lambda: len(store.versions()) == 2, 240)
            second.kill()
        abandoned = store.versions()
        assert served_version(server.client) == old

        wherenext.start("worker", **options)
        job = job_when(server.client, job_id, ended)
        assert (job["status"], job["attempts"]) == ("succeeded", 3)
        assert job["version"] not in abandoned
        eventually(lambda: served_version(server.client) == job["version"])
        traffic.flow(3)
    traffic.assert_undisturbed(settings)


@pytest.mark.backend("sqlite")
def test_a_process_killed_halfway_through_a_file_leaves_no_version(
    settings, database, town, wherenext
):
    old = publish(settings, database)
    server = wherenext.serve("--no-retrain")
    dies_mid_write = f"""
import os, signal
from pathlib import Path
from model_store.files import Folder
def pieces():
    yield bytes(100_000)
    os.kill(os.getpid(), signal.SIGKILL)
Folder(Path({settings.model_location!r})).write("29990101T000000Z-0000.model", pieces())
"""
    with Traffic(server) as traffic:
        assert psutil.Popen([sys.executable, "-c", dies_mid_write]).wait() == -9
        assert len(list(Path(settings.model_location).iterdir())) == 2
        traffic.flow()
        assert ModelStore(settings.model_location).versions() == [old]
        assert served_version(server.client) == old
    traffic.assert_undisturbed(settings)


@pytest.mark.backend("sqlite")
def test_the_last_good_version_serves_when_files_are_damaged(settings, database, town, wherenext):
    oldest, missing, damaged = (publish(settings, database) for _ in range(3))
    folder = Path(settings.model_location)
    server = wherenext.serve("--no-retrain")
    with Traffic(server) as traffic:
        (folder / f"{missing}.model").unlink()
        with (folder / f"{damaged}.model").open("r+b") as file:
            file.truncate(1000)
        traffic.flow()
        assert served_version(server.client) == damaged  # from memory

        refused = server.client.post(f"/admin/models/{missing}/activate")
        assert refused.status_code == 409
        assert "missing" in refused.json()["detail"]
    traffic.assert_undisturbed(settings)

    assert server.stop() == 0
    server = wherenext.serve("--no-retrain")
    assert served_version(server.client) == oldest
    assert "wherenext_model_behind 1.0" in server.client.get("/metrics").text
    assert f"Cannot serve model {damaged}: its file is damaged" in server.log


@pytest.mark.backend("postgresql")
def test_twenty_swaps_fail_no_request_and_keep_memory_flat(settings, database, town, wherenext):
    model = untrained_model(database, dimensions=4096)
    model_bytes = sum(array.nbytes for array in model.to_arrays().values())
    version = publish(settings, database, model)
    server = wherenext.serve("--no-retrain")
    memory = []
    with Traffic(server) as traffic:
        for _ in range(25):
            version = publish(settings, database, model)
            eventually(lambda version=version: served_version(server.client) == version)
            traffic.flow(3)
            memory.append(psutil.Process(server.process.pid).memory_info().rss)
    traffic.assert_undisturbed(settings)
    assert min(memory[-3:]) - max(memory[:5]) < 3 * model_bytes


@pytest.mark.skipif(sys.platform != "linux", reason="reads memory maps")
@pytest.mark.backend("sqlite")
def test_serving_processes_share_a_model_and_metrics_and_die_with_their_parent(
    settings, database, town, wherenext
):
    version = publish(settings, database)
    server = wherenext.serve("--no-retrain", "--workers", 2)
    eventually(lambda: server.log.count("Serving model") == 2)
    family = psutil.Process(server.process.pid).children()
    maps = [area.path for child in family for area in child.memory_maps()]
    first, second = (path for path in maps if version in path)
    assert first == second
    assert not [path for path in maps if "torch" in path]

    for _ in range(40):
        server.client.get("/healthz", headers={"Connection": "close"})
    counted = 'wherenext_request_seconds_count{method="GET",route="/healthz",status="200"} 40.0'
    eventually(lambda: counted in server.client.get("/metrics").text, 5)

    server.kill()
    eventually(gone(family), 30)
    assert not Path(first).parent.exists()
