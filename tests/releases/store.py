"""Stores a small generated town with one release, for every later release to open.

python -m tests.releases.store FOLDER

Run it with the `wherenext` that first writes a new format, and commit the folder.
"""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

from tests.support.backends import PostgreSQL
from tests.support.programs import eventually, free_port, listening
from wherenext.app.demo.city import write_city

COMMAND = Path(sys.executable).with_name("wherenext")
USERS = ["user1", "user2", "user7"]


def store_town(folder, scratch, variables):
    """Uses only the commands and routes that the manual describes."""
    variables = os.environ | variables | {"WHERENEXT_TRAINING__SSTGL__DIMENSIONS": "8"}

    def run(*arguments):
        return subprocess.check_output([COMMAND, *arguments], env=variables, text=True).strip()

    # Enough people for both rankers to be fitted.
    checkins, pois = write_city(scratch, users=240, places=160)
    run("import", checkins, "--pois", pois)
    run("train")
    keys, port = {role: run("keys", role) for role in ("api", "admin")}, free_port()
    server = subprocess.Popen([COMMAND, "serve", "--no-retrain", f"--port={port}"], env=variables)
    eventually(lambda: listening(port), 180)
    with httpx.Client(
        base_url=f"http://127.0.0.1:{port}",
        headers={"Authorization": f"Bearer {keys['admin']}"},
        event_hooks={"response": [httpx.Response.raise_for_status]},
    ) as api:
        listed = api.get("/users/user1/recommendations").json()
        dismissed, hidden, clicked = (item["poi_id"] for item in listed["items"][:3])
        api.post("/users/user1/feedback", json={"poi_id": dismissed, "kind": "dismiss"})
        click = {"poi_id": clicked, "kind": "click", "request_id": listed["request_id"]}
        api.post("/users/user1/feedback", json=click)
        api.patch(f"/pois/{hidden}", json={"hidden": True})
        api.delete("/pois/p40")
        own = {"poi_id": "=new é", "lat": 46.0, "lon": -8.0, "checkin_id": "c-1"}
        api.post("/checkins", json={"user_id": "user2", **own})
        api.delete("/users/user3")
        api.post("/users/user7/feedback", json={"poi_id": "p41", "kind": "like"})
        api.post("/checkins", json={"user_id": "user7", "poi_id": "p42", "rating": 2})
        api.patch("/pois/p43", json={"ends_at": "2099-01-01T00:00:00Z", "attributes": {"é": [1]}})
        api.post("/pois/p44/merge", json={"from_poi_id": "p45"})
        time.sleep(2)  # for the impression to be stored
        everything = {"include_private": True, "include_hidden": True, "limit": 1000}
        expected = {
            "keys": keys,
            "dismissed": dismissed,
            "hidden": hidden,
            "erased": "user3",
            "model_version": listed["model_version"],
            "pois": api.get("/pois", params=everything).json()["items"],
            "users": {user: api.get(f"/users/{user}/export").json() for user in USERS},
            "lists": {
                user: [
                    item["poi_id"]
                    for item in api.get(f"/users/{user}/recommendations").json()["items"]
                ]
                for user in USERS
            },
        }
    server.terminate()
    server.wait()
    run("export", scratch / "export")
    shutil.copytree(Path(variables["WHERENEXT_DATA_DIR"], "models"), folder / "models")
    (folder / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))


def main(folder):
    with tempfile.TemporaryDirectory() as name, closing(PostgreSQL()) as server:
        scratch = Path(name)
        store_town(folder / "sqlite", scratch, {"WHERENEXT_DATA_DIR": f"{name}/sqlite"})
        with closing(sqlite3.connect(scratch / "sqlite" / "wherenext.db")) as database:
            database.execute("VACUUM INTO ?", [f"{name}/copy.db"])
        copy = gzip.compress((scratch / "copy.db").read_bytes())
        (folder / "sqlite" / "wherenext.db.gz").write_bytes(copy)
        shutil.make_archive(folder / "sqlite" / "export", "xztar", scratch / "export")

        url = server.new_database()
        variables = {"WHERENEXT_DATA_DIR": f"{name}/postgresql", "WHERENEXT_DATABASE_URL": url}
        store_town(folder / "postgresql", scratch, variables)
        dump = [server.programs / "pg_dump", "--format=custom", "--no-owner", url]
        (folder / "postgresql" / "wherenext.dump").write_bytes(subprocess.check_output(dump))
        shutil.make_archive(folder / "postgresql" / "export", "xztar", scratch / "export")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
