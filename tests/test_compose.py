"""The compose file, checked by docker-compose and then acted out without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.backends import PostgreSQL, Redis
from tests.support.processes import ROOT
from tests.support.programs import eventually, free_port, require
from tests.support.town import QUICK_TRAINING, job_when, served_version


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    # A copy, so that a developer's .env is not read.
    file = shutil.copy(ROOT / "docker-compose.yml", tmp_path_factory.mktemp("compose"))
    command = [require("docker-compose"), "-f", file, "config", "--format=json"]
    return json.loads(subprocess.check_output(command, env={"HOME": str(Path(file).parent)}))[
        "services"
    ]


def test_the_stack_restarts_checks_its_health_and_publishes_only_the_api(services):
    for name in ("api", "worker", "postgres", "redis"):
        assert services[name]["restart"] == "unless-stopped"
        assert services[name]["healthcheck"]["test"]
    published = [
        (name, port["host_ip"])
        for name, service in services.items()
        for port in service.get("ports", [])
    ]
    assert published == [("api", "127.0.0.1")]
    for service in services.values():
        for name, value in service.get("environment", {}).items():
            assert not name.endswith(("PASSWORD", "KEY"))
            assert not re.search(r"://[^/]*:[^/]*@", value)


def test_the_lock_file_pins_every_dependency():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    pinned = (line.split("==") for line in lines)
    pins = {canonicalize_name(name): version for name, version in pinned}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for requirement in map(Requirement, project["dependencies"]):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier
    assert f'"torch=={pins["torch"]}"' in (ROOT / "run.py").read_text()


class Stage:
    """Runs a service's own command and environment, with local paths and ports swapped in."""

    def __init__(self, services, folder):
        self._services = services
        self.port = free_port()
        self.swaps = {"0.0.0.0": "127.0.0.1", ":8000": f":{self.port}"}
        self.swaps |= {path: f"{folder}{path}" for path in ("/data", "/secrets", "/tmp")}
        for path in ("data", "secrets", "tmp"):
            (folder / path).mkdir()
        self._base = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "TMPDIR": f"{folder}/tmp",
            "WHERENEXT_TRAINING": json.dumps(QUICK_TRAINING),
            "WHERENEXT_TRAINING_NICENESS": "0",
        }

    def start(self, name, command=None, extra=(), **options):
        service = self._services[name]
        variables = {key: self._local(value) for key, value in service["environment"].items()}
        command = [*map(self._local, command or service["command"]), *extra]
        return subprocess.Popen(command, env=self._base | variables, text=True, **options)

    def run(self, name, command=None):
        process = self.start(name, command, stdout=subprocess.PIPE)
        output, _ = process.communicate()
        assert process.returncode == 0
        return output.strip()

    def healthy(self, name):
        kind, *test = self._services[name]["healthcheck"]["test"]
        command = test if kind == "CMD" else ["sh", "-c", *test]
        return self.start(name, command, stderr=subprocess.DEVNULL).wait() == 0

    def _local(self, text):
        pattern = "|".join(map(re.escape, self.swaps))
        return re.sub(pattern, lambda match: self.swaps[match[0]], text)


def test_the_services_work_together_as_the_file_starts_them(services, tmp_path):
    stage = Stage(services, tmp_path)
    stage.run("password")
    secret = Path(f"{tmp_path}{services['postgres']['environment']['POSTGRES_PASSWORD_FILE']}")
    password = secret.read_text().strip()
    stage.run("password")
    assert secret.read_text().strip() == password and len(password) == 64

    with ExitStack() as stack:
        postgresql = stack.enter_context(closing(PostgreSQL(password)))
        postgresql.new_database(services["postgres"]["environment"]["POSTGRES_DB"])
        redis = Redis()
        stack.callback(redis.stop)
        stage.swaps["postgres:5432"] = f"127.0.0.1:{postgresql.port}"
        stage.swaps["redis:6379"] = f"127.0.0.1:{redis.port}"

        assert not stage.healthy("api") and not stage.healthy("worker")
        processes = [stage.start("api", extra=["--port", str(stage.port)]), stage.start("worker")]
        for process in processes:
            stack.callback(process.kill)
        eventually(lambda: stage.healthy("worker"))
        stage.run("api", ["wherenext", "demo", "--load"])
        eventually(lambda: stage.healthy("api"))

        key = stage.run("api", ["wherenext", "keys", "admin"])
        with httpx.Client(
            base_url=f"http://127.0.0.1:{stage.port}",
            headers={"Authorization": f"Bearer {key}"},
            trust_env=False,
            timeout=60,
        ) as client:
            eventually(lambda: served_version(client))
            assert client.get("/users/user1/recommendations").json()["strategy"] == "personalized"
            job_id = client.post("/admin/retrain").json()["job_id"]
            job_when(client, job_id, lambda job: job["status"] != "queued")
        for process in processes:
            process.terminate()
        assert [process.wait(30) for process in processes] == [0, 0]
