from pathlib import Path

import pytest
from sqlalchemy import update

from tests.support.programs import eventually
from tests.support.town import publish, served_version
from wherenext.app.database.clock import DAY, now
from wherenext.app.database.tables import versions
from wherenext.app.models.gate import rejection
from wherenext.app.models.registry import expire_versions
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore


def scored(ratio, users=1000):
    return {"ratio_to_popularity": ratio, "held_out_users": users}


def compared(low, high, users=1000):
    interval = {"ratio_to_active": (low + high) / 2, "ratio_to_active_interval": [low, high]}
    return scored(2.0) | interval | {"compared_users": users}


@pytest.mark.parametrize(
    ("metrics", "reason"),
    [
        (scored(1.5), None),
        (scored(0.9), "0.90 times that of popularity"),
        (scored(1.0), "1.00 times that of popularity"),
        (scored(0.5, users=20), None),
        (scored(None), None),
        (compared(0.7, 0.9), "0.80 times that of the active version"),
        (compared(0.7, 1.1), None),
        (compared(0.7, 0.9, users=20), None),
    ],
)
def test_the_gate_refuses_only_what_enough_users_show_to_be_worse(metrics, reason):
    found = rejection(metrics, Settings())
    assert reason in found if reason else found is None


def test_a_rejected_model_says_why_and_serves_only_if_overridden(settings, database, town, client):
    good = publish(settings, database, **scored(2.0))
    bad = publish(settings, database, **scored(0.5))
    job, earlier = client.get("/admin/jobs").json()["items"]
    assert (job["status"], job["version"]) == ("rejected", bad)
    assert "popularity" in job["reason"]
    eventually(lambda: served_version(client) == good)

    assert client.post(f"/admin/jobs/{earlier['job_id']}/override").status_code == 409
    listing = client.post(f"/admin/jobs/{job['job_id']}/override").json()
    assert (listing["active"], listing["pinned"]) == (bad, False)
    assert served_version(client) == bad


def test_a_rollback_reaches_every_replica_and_holds_until_unpinned(
    settings, database, town, client, open_client
):
    first, _ = publish(settings, database), publish(settings, database)
    with open_client(settings) as replica:
        client.post(f"/admin/models/{first}/activate").raise_for_status()
        assert served_version(client) == first
        eventually(lambda: served_version(replica) == first)

    held_back = publish(settings, database)
    assert "is pinned" in client.get("/admin/jobs").json()["items"][0]["reason"]
    listed = client.get("/admin/models").json()["items"]
    assert listed[0]["version"] == held_back
    assert [item["version"] for item in listed if item["active"] and item["pinned"]] == [first]

    assert client.post("/admin/models/unpin").json()["pinned"] is False
    newest = publish(settings, database)
    eventually(lambda: served_version(client) == newest)
    assert client.post("/admin/models/unknown/activate").status_code == 404


def test_inactive_versions_go_by_number_and_by_age_but_the_active_one_stays(
    settings, database, town
):
    store = ModelStore(settings.model_location)
    _, previous, active = (publish(settings, database) for _ in range(3))
    rejected = [publish(settings, database, **scored(0.1)) for _ in range(2)]
    stray = Path(settings.model_location, "20200101T000000Z-0000.model")
    stray.touch()
    not_yet_recorded = store.publish({})

    expire_versions(database, store, settings.model_copy(update={"models_kept": 2}))
    assert set(store.versions()) == {previous, active, rejected[1], not_yet_recorded}

    with database.transaction() as connection:
        long_ago = now() - 29 * DAY
        connection.execute(update(versions).values(created_at=long_ago, retired_at=long_ago))
    expire_versions(database, store, settings)
    assert set(store.versions()) == {active, not_yet_recorded}
