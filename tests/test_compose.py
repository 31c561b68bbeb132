"""The compose file and run.py, with no Docker engine. `python -m tests.stack` uses a real one."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import run
from tests.support.backends import PostgreSQL, Redis
from tests.support.processes import ROOT
from tests.support.programs import eventually, free_port, require
from tests.support.town import QUICK_TRAINING, job_when, served_version


def configuration(folder, dotenv="", overrides=()):
    """Reads a copy, so that a developer's .env does not count."""
    command = [require("docker-compose")]
    for name in ("docker-compose.yml", *overrides):
        command += ["-f", shutil.copy(ROOT / name, folder)]
    (folder / ".env").write_text(dotenv)
    command += ["config", "--format=json"]
    return json.loads(subprocess.check_output(command, env={"HOME": str(folder)}))


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    return configuration(tmp_path_factory.mktemp("compose"))["services"]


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


def test_one_build_serves_three_read_only_services(services):
    ours = [services[name] for name in ("api", "worker", "password")]
    assert {(service["image"], service["read_only"]) for service in ours} == {("wherenext", True)}
    assert sum("build" in service for service in ours) == 1


def test_an_upgrade_finds_the_volumes_of_the_first_release(tmp_path):
    stack = configuration(tmp_path)
    mounts = {
        (stack["volumes"][volume["source"]]["name"], volume["target"])
        for service in stack["services"].values()
        for volume in service.get("volumes", [])
    }
    assert mounts == {
        ("wherenext_models", "/data"),
        ("wherenext_postgres", "/var/lib/postgresql/data"),
        ("wherenext_secrets", "/secrets"),
    }


@pytest.mark.parametrize(
    "given",
    [
        {"DATABASE_URL": "postgresql://me:mine@db/places", "REDIS_URL": "redis://cache/3"},
        {"DATABASE_URL": "postgresql://me@db/places", "DATABASE_PASSWORD_FILE": "/data/mine"},
        {"DATABASE_URL": "sqlite:////data/wherenext.db", "REDIS_URL": ""},
    ],
)
def test_urls_in_dotenv_count_and_do_not_get_the_generated_password(tmp_path, given):
    dotenv = "".join(f"WHERENEXT_{name}={value}\n" for name, value in given.items())
    services = configuration(tmp_path, dotenv)["services"]
    for service in ("api", "worker"):
        for name, value in ({"DATABASE_PASSWORD_FILE": None} | given).items():
            assert services[service]["environment"].get(f"WHERENEXT_{name}") == value


def test_the_gpu_goes_to_the_worker_alone(tmp_path):
    stack = configuration(tmp_path, "TORCH_INDEX_URL=cuda", ["docker-compose.gpu.yml"])
    assert [name for name, service in stack["services"].items() if "deploy" in service] == [
        "worker"
    ]
    assert stack["services"]["password"]["build"]["args"] == {"TORCH_INDEX_URL": "cuda"}


def test_kernels_run_where_they_cannot_be_saved():
    code = "from wherenext.recommender.jit import *; print(inverse_length(np.ones((1, 4)), 0))"
    variables = os.environ | {"NUMBA_CACHE_DIR": os.devnull, "PYTHONPATH": str(ROOT / "src")}
    assert float(
        subprocess.check_output([sys.executable, "-c", code], env=variables)
    ) == pytest.approx(0.5)


def torch_index(folder, versions):
    """A package index whose torch wheels are empty."""
    (folder / "torch").mkdir(parents=True)
    links = ""
    for version in versions:
        name, info = f"torch-{version}-py3-none-any.whl", f"torch-{version}.dist-info"
        with zipfile.ZipFile(folder / "torch" / name, "w") as wheel:
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{info}/RECORD", "")
        links += f'<a href="{name}">{name}</a>'
    (folder / "torch" / "index.html").write_text(links)
    return folder.as_uri()


TESTED = run.TORCH.removeprefix("torch==")


@pytest.mark.parametrize(
    ("cpu_index", "own_index", "expected"),
    [
        ([f"{TESTED}+cpu", "99+cpu"], ["99"], f"{TESTED}+cpu"),
        (["99+cpu"], [TESTED], "99+cpu"),
        ([], [TESTED, "99"], TESTED),
    ],
)
def test_run_installs_the_best_torch_that_there_is(
    monkeypatch, tmp_path, cpu_index, own_index, expected
):
    for name in [name for name in os.environ if name.startswith(("PIP_", "TORCH_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", torch_index(tmp_path / "own", own_index))
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "target"))
    monkeypatch.setattr(run, "CPU_INDEX", torch_index(tmp_path / "cpu", cpu_index))
    monkeypatch.setattr(run, "VENV", tmp_path)
    monkeypatch.setattr(run, "PYTHON", sys.executable)
    monkeypatch.setattr(sys, "platform", "linux")
    run.install_torch()
    assert (tmp_path / "target" / f"torch-{expected}.dist-info").exists()


@pytest.mark.parametrize(("machine", "darwin"), [("x86_64", "24.1.0"), ("arm64", "22.6.0")])
def test_run_refuses_a_mac_that_has_no_wheels(monkeypatch, machine, darwin):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(run.platform, "machine", lambda: machine)
    monkeypatch.setattr(run.platform, "release", lambda: darwin)
    with pytest.raises(SystemExit, match="Apple silicon, macOS 14"):
        run.main("torch")


def test_run_installs_again_after_each_change_of_the_project(monkeypatch, tmp_path):
    installs = []
    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(run, "VENV", tmp_path)
    monkeypatch.setattr(run, "pip", lambda *arguments: installs.append(arguments) or True)
    for project, with_tests, total in [
        ("old", False, 1),
        ("old", True, 2),
        ("old", False, 2),
        ("new", False, 3),
        ("old", False, 4),
    ]:
        (tmp_path / "pyproject.toml").write_text(project)
        run.install_project(with_tests=with_tests)
        assert len(installs) == total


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
        eventually(lambda: stage.healthy("worker"), 240)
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
