"""What a new user does, against real processes."""

import json

import pytest

from tests.support.town import QUICK_TRAINING, ended, job_when, served_version, write_town


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"api_key": None, "admin_key": None})


@pytest.mark.backend("sqlite")
def test_import_train_serve_check_in_and_retrain(wherenext, tmp_path):
    checkins, pois = write_town(tmp_path)
    wherenext.run("import", checkins, "--pois", pois)
    report = wherenext.run("train", "--tune", "--budget", 1, training=QUICK_TRAINING)
    keys = dict(line.split() for line in wherenext.run("keys").stdout.splitlines())
    server = wherenext.serve(training=QUICK_TRAINING)
    client = server.client
    assert client.get("/users/user1/recommendations").status_code == 401

    client.headers["Authorization"] = f"Bearer {keys['api']}"
    asked = "k=10&lat=12.3456&lon=65.4321&include_closed=true"
    answer = client.get(f"/users/user1/recommendations?{asked}").json()
    assert answer["strategy"] == "personalized"
    assert f"Published {answer['model_version']}" in report.stdout
    assert "Warning" not in report.stderr
    assert len(answer["items"]) == 10
    assert all(item["name"] for item in answer["items"])
    assert client.get("/users/stranger/recommendations").json()["strategy"] == "popular"

    def places():
        return [
            item["poi_id"] for item in client.get("/users/user1/recommendations").json()["items"]
        ]

    top = places()[0]
    assert client.post("/checkins", json={"user_id": "user1", "poi_id": top}).status_code == 201
    assert top not in places()

    assert client.post("/admin/retrain").status_code == 403
    client.headers["Authorization"] = f"Bearer {keys['admin']}"
    job = job_when(client, client.post("/admin/retrain").json()["job_id"], ended)
    assert job["status"] == "succeeded", job["reason"]
    assert served_version(client) == job["version"] != answer["model_version"]
    retrained, tuned = client.get("/admin/models").json()["items"]
    assert retrained["settings"] == tuned["settings"]
    assert retrained["metrics"]["checkins"] == tuned["metrics"]["checkins"] + 1

    assert server.stop() == 0
    entries = [json.loads(line) for line in server.log.splitlines()]
    routes = {entry.get("request_id"): entry.get("route") for entry in entries}
    assert routes[answer["request_id"]] == "/users/{user_id}/recommendations"
    for secret in (*keys.values(), "user1", "stranger", "65.4321"):
        assert secret not in server.log
