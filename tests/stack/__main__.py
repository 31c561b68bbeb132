"""Builds the Compose stack, uses it, kills it and restarts it: `python -m tests.stack`.

It works on a copy of the project, under a name and a port of its own. See docs/compose.md.
"""

import itertools
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.programs import eventually, free_port
from tests.support.town import served_version, write_town
from wherenext.app.settings import forget_environment

ROOT = Path(__file__).resolve().parents[2]
COMPOSE = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
PATIENCE = 600  # seconds


def main():
    if (
        not shutil.which("docker")
        or subprocess.run(["docker", "info"], capture_output=True).returncode
    ):
        if "PODMAN_STAGE" in os.environ:
            sys.exit("Podman did not answer.")
        script = ROOT / "tests/stack/podman.sh"
        os.execv(script, [script, sys.executable, "-m", "tests.stack"])

    forget_environment()
    name, address = f"wherenext-check-{secrets.token_hex(4)}", f"127.0.0.1:{free_port()}"
    os.environ.update(COMPOSE_PROJECT_NAME=name, API_ADDRESS=address)
    with tempfile.TemporaryDirectory() as folder:
        skipped = shutil.ignore_patterns(".*", "*-data", "*.override.*", "__pycache__")
        shutil.copytree(ROOT, folder, symlinks=True, ignore=skipped, dirs_exist_ok=True)
        shutil.copy(ROOT / ".dockerignore", folder)
        os.chdir(folder)
        try:
            check(name, address)
        except BaseException:
            subprocess.run([*COMPOSE, "logs", "--tail", "30"])
            raise
        finally:
            compose("down", "--volumes")
            subprocess.run(["docker", "rmi", "--no-prune", name], capture_output=True)
    print("All passed.")


def check(image, address):
    subprocess.check_call([*COMPOSE, "up", "--detach", "--build"])
    up()
    size = image_size(image) - image_size("python:3.11-slim-bookworm")
    assert size <= 1.2e9
    passed(f"Built and healthy. The image is {size / 1e9:.2f} GB above its base.")

    key = compose("exec", "-T", "api", "wherenext", "keys", "admin").decode().strip()
    headers = {"Authorization": f"Bearer {key}"}
    client = httpx.Client(
        base_url=f"http://{address}", headers=headers, trust_env=False, timeout=60
    )
    import_and_train(client)
    runs_as_another_user()
    assert b"wherenext" in compose("exec", "-T", "redis", "redis-cli", "pubsub", "channels")
    passed("The API uses Redis.")

    acknowledged = set()
    for service in ("api", "worker", "redis", "postgres"):
        kill_under_writes(client, service, acknowledged)
        assert acknowledged <= stored(client)
        passed(f"Killed {service}. All {len(acknowledged)} acknowledged check-ins are stored.")

    job = f"/admin/jobs/{client.post('/admin/retrain').json()['job_id']}"
    eventually(lambda: client.get(job).json()["finished_at"], PATIENCE)
    assert client.get(job).json()["status"] == "succeeded"
    before = stored(client), client.get("/admin/models").json()["active"]
    compose("down")
    up()
    eventually(lambda: (stored(client), served_version(client)) == before)
    passed("The key, the check-ins and the model outlived `down` and `up`.")

    dump = compose("exec", "-T", "postgres", "pg_dump", "-U", "wherenext", "--format=custom")
    compose("down", "--volumes")
    up("postgres")
    compose(
        "exec", "-T", "postgres", "pg_restore", "-U", "wherenext", "-d", "wherenext", stdin=dump
    )
    up()
    assert stored(client) == before[0]
    eventually(lambda: served_version(client), PATIENCE)
    passed("Restored a backup into new volumes, and the worker trained again.")


def import_and_train(client):
    files = Path("files").resolve()
    files.mkdir()
    checkins, pois = (f"/files/{file.name}" for file in write_town(files))
    subprocess.check_call(["chmod", "-R", "a+rX", files])
    run("-v", f"{files}:/files:ro", "api", "wherenext", "import", checkins, "--pois", pois)
    eventually(lambda: served_version(client), PATIENCE)
    assert client.get("/users/user1/recommendations").json()["strategy"] == "personalized"
    passed("Imported a town. The worker trained on it, and the API serves the model.")


def runs_as_another_user():
    options = ("--user", "4242:4242", "-e", "NUMBA_DEBUG_CACHE=1", "api")
    assert b" ro," in run(*options, "grep", " / ", "/proc/mounts")
    output = run(*options, "wherenext", "recommend", "user1")
    assert b"data loaded" in output and b"data saved" not in output
    passed("Another user gets a list, on a read-only root, from the image's kernels.")


def kill_under_writes(client, service, acknowledged):
    stop = threading.Event()

    def write(writer):
        for number in itertools.count():
            if stop.wait(0.05):
                return
            checkin_id = f"{service}-{writer}-{number}"
            checkin = {"user_id": "writer", "poi_id": checkin_id, "checkin_id": checkin_id}
            with suppress(httpx.TransportError):
                if client.post("/checkins", json=checkin | {"lat": 46, "lon": -8}).is_success:
                    acknowledged.add(checkin_id)

    def writes_go_on():
        enough = len(acknowledged) + 100
        eventually(lambda: len(acknowledged) >= enough, PATIENCE)

    with ThreadPoolExecutor() as pool:
        writers = pool.map(write, range(4))
        try:
            writes_go_on()
            compose("kill", service)
            if service in ("worker", "redis"):
                writes_go_on()
            up()
            writes_go_on()
        finally:
            stop.set()
        list(writers)  # raises what a writer raised


def stored(client):
    found, params = set(), {}
    while True:
        page = client.get("/users/writer/checkins", params=params).raise_for_status().json()
        found |= {item["checkin_id"] for item in page["items"]}
        if not page["next_cursor"]:
            return found
        params = {"cursor": page["next_cursor"]}


def compose(*arguments, stdin=b""):
    return subprocess.check_output([*COMPOSE, "--progress", "quiet", *arguments], input=stdin)


# Podman 4.3 misreports a container's network, so Compose would replace every running container.
def up(*services):
    compose("up", "--no-recreate", "--wait", "--wait-timeout", str(PATIENCE), *services)


def run(*arguments):
    return compose("run", "--rm", "--no-deps", "-T", *arguments)


def image_size(name):
    return int(subprocess.check_output(["docker", "image", "inspect", "-f", "{{.Size}}", name]))


def passed(text):
    print(time.strftime("%T"), text, flush=True)


main()
