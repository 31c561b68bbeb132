import asyncio
import json

import pytest
from sqlalchemy import select

from tests.support.api import START, add_places, get, history, path, post, problem, visit
from wherenext.app.checkins.schemas import CheckIn
from wherenext.app.database.tables import state
from wherenext.app.fields import MAX_BATCH

ONE = {"user_id": "u", "poi_id": "p0"}


@pytest.fixture
def client(client):
    add_places(client, 3)
    return client


def test_every_spelling_of_an_instant_is_the_same_checkin(client):
    spellings = [
        "2023-11-14T22:13:20Z",
        "2023-11-14T22:13:20",
        "2023-11-14 23:13:20+01:00",
        "2023-11-14 21:13:20.000-01",
        "2023-11-14T23:13:20 01:00",
        "20231114T221320Z",
        "2023-11-14t22:13:20.000000000z",
        START,
        str(START),
        float(START),
        START * 1000,
        str(START * 1000),
    ]
    receipts = [post(client, "/checkins", ONE | {"timestamp": time}, 201) for time in spellings]
    assert [receipt["stored"] for receipt in receipts] == [1] + [0] * (len(spellings) - 1)
    assert [row["timestamp"] for row in history(client, "u")] == ["2023-11-14T22:13:20Z"]


def test_a_date_without_hyphens_is_not_a_second_in_1970(client):
    post(client, "/checkins", ONE | {"timestamp": "20231114"}, 201)
    assert history(client, "u")[0]["timestamp"] == "2023-11-14T00:00:00Z"


def test_a_date_sent_as_a_number_is_refused(client):
    for digits in (20240314, 20240314.0, 202403141805, "202403141805", 20240314180500):
        refused = client.post("/checkins", json=ONE | {"timestamp": digits})
        assert problem(refused) == (422, "timestamp")
        assert "looks like a date" in refused.json()["detail"]


def test_a_position_of_0_0_is_unknown_but_a_list_can_be_asked_for_there(client):
    nowhere = {"lat": 0, "lon": 0.0}
    post(client, "/checkins", ONE | nowhere, 201)
    refused = client.post("/checkins", json=ONE | nowhere | {"poi_id": "new"})
    assert problem(refused) == (422, "poi_id")
    assert get(client, "/users/v/recommendations", **nowhere)["items"][0]["distance_km"] > 5000


def test_a_retry_with_only_the_id_of_a_duplicate_is_stored_once(client):
    timed = ONE | {"timestamp": START}
    post(client, "/checkins", timed | {"checkin_id": "first"}, 201)
    post(client, "/checkins", timed | {"checkin_id": "second"}, 201)
    retry = post(client, "/checkins", ONE | {"checkin_id": "second"}, 201)
    assert retry == {"stored": 0, "duplicates": 1, "checkin_ids": ["first"]}
    reused = client.post("/checkins", json=ONE | {"poi_id": "p1", "checkin_id": "second"})
    assert problem(reused) == (409, "checkin_id")

    post(client, "/users/v/merge", {"from_user_id": "u"})
    post(client, "/pois/p1/merge", {"from_poi_id": "p0"})
    moved = {"user_id": "v", "poi_id": "p0", "checkin_id": "second"}
    assert post(client, "/checkins", moved, 201)["stored"] == 0
    assert client.delete("/users/v/checkins/second").status_code == 204
    assert post(client, "/checkins", ONE | {"checkin_id": "second"}, 201)["stored"] == 1


def test_checkins_without_a_time_stay_distinct_when_replicas_read_the_same_time(
    client, monkeypatch
):
    monkeypatch.setattr("wherenext.app.checkins.ingest.now", lambda: START * 10**6)
    assert [post(client, "/checkins", [ONE, ONE], 201)["stored"] for _ in range(2)] == [2, 2]


def test_the_id_from_a_receipt_makes_a_retry_safe_too(client):
    [given] = post(client, "/checkins", ONE, 201)["checkin_ids"]
    again = post(client, "/checkins", ONE | {"checkin_id": given}, 201)
    assert again == {"stored": 0, "duplicates": 1, "checkin_ids": [given]}
    assert [row["checkin_id"] for row in history(client, "u")] == [given]


def test_a_checkin_id_makes_a_retry_safe_and_cannot_be_reused(client, database):
    sent = ONE | {"checkin_id": "c1"}
    assert post(client, "/checkins", [sent, sent], 201) == {
        "stored": 1,
        "duplicates": 1,
        "checkin_ids": ["c1", "c1"],
    }
    with database.read() as connection:
        revision = connection.scalar(select(state.c.revision))
        assert post(client, "/checkins", sent, 201)["stored"] == 0
        for other in ({"poi_id": "p1"}, {"user_id": "v"}, {"timestamp": START}):
            assert problem(client.post("/checkins", json=sent | other)) == (409, "checkin_id")
        assert connection.scalar(select(state.c.revision)) == revision
    assert len(history(client, "u")) == 1


def test_checkins_without_a_time_are_distinct_and_keep_their_order(client):
    visit(client, "u", "p2", "p0", "p0", "p1")
    assert [row["poi_id"] for row in history(client, "u")] == ["p1", "p0", "p0", "p2"]


def test_an_unknown_place_refuses_the_whole_batch_unless_it_has_a_position(client):
    new = ONE | {"poi_id": "new"}
    refused = client.post("/checkins", json=[ONE, new])
    assert problem(refused) == (422, "poi_id")
    assert "lat and lon" in refused.json()["detail"]
    assert get(client, "/admin/overview")["users"] == 0
    post(client, "/checkins", [new, new | {"lat": 1.5, "lon": 2}], 201)
    assert get(client, "/pois/new").items() >= {"lat": 1.5, "visibility": "held_back"}.items()


def test_a_refused_request_does_not_fail_those_that_share_its_commit(client):
    requests = [
        [CheckIn(user_id="a", poi_id="p0", checkin_id="c")],
        [CheckIn(user_id="b", poi_id="made", lat=1, lon=1), CheckIn(user_id="b", poi_id="none")],
        [CheckIn(user_id="c", poi_id="p1"), CheckIn(user_id="c", poi_id="p0", checkin_id="c")],
        [CheckIn(user_id="d", poi_id="p0")],
    ]

    async def together():
        writes = map(client.app.state.serving.writer.check_in, requests)
        return await asyncio.gather(*writes, return_exceptions=True)

    outcomes = client.portal.call(together)
    assert [getattr(outcome, "status", 201) for outcome in outcomes] == [201, 422, 409, 201]
    assert [len(history(client, user)) for user in "abcd"] == [1, 0, 0, 1]
    assert client.get("/pois/made").status_code == 404


def test_odd_ids_survive_bodies_and_urls(client):
    for id in ["a/b", "007", "é", "NA", "1e5", "a/checkins", "%2F", "a b?#", "x@1", "🍕" * 256]:
        sent = {"user_id": id, "poi_id": id, "lat": 1, "lon": 1}
        [checkin_id] = post(client, "/checkins", sent, 201)["checkin_ids"]
        assert [row["poi_id"] for row in history(client, id)] == [id]
        assert client.delete(path("users", id, "checkins", checkin_id)).status_code == 204
        assert history(client, id) == []
    post(client, "/checkins", {"user_id": 2**70, "poi_id": "p0"}, 201)
    assert len(history(client, str(2**70))) == 1


def test_bad_input_names_its_field_and_stores_nothing(client):
    cases = {
        "user_id": ["", "x" * 257, "a\x00", "\ud800", True, None, 1e5, ["u"]],
        "timestamp": ["yesterday", "2999-01-01T00:00:00", -5, float("nan"), 1e30, True],
        "lat": [91, float("nan"), float("inf"), True],
        "time": [START],
    }
    for field, values in cases.items():
        for value in values:
            body = json.dumps([ONE, ONE | {"lat": 0, "lon": 0, field: value}])
            sent = client.post(
                "/checkins", content=body, headers={"content-type": "application/json"}
            )
            assert problem(sent) == (422, f"[1].{field}"), value
    assert problem(client.post("/checkins", json=ONE | {"user_id": ""})) == (422, "user_id")
    assert problem(client.post("/checkins", json=[ONE | {"lat": 1}])) == (422, "[0].lon")
    assert problem(client.post("/checkins", json=[ONE] * (MAX_BATCH + 1)))[0] == 422
    assert get(client, "/admin/overview")["checkins"] == 0


def test_the_largest_batch_is_stored_once(client):
    batch = [
        {"user_id": n, "poi_id": f"new{n % 900}", "lat": 1, "lon": 0, "timestamp": START}
        for n in range(MAX_BATCH)
    ]
    assert post(client, "/checkins", batch, 201)["stored"] == MAX_BATCH
    assert post(client, "/checkins", batch, 201)["duplicates"] == MAX_BATCH
    assert get(client, "/pois/new0")["visitors"] == 6


def test_a_history_pages_newest_first_with_its_places(client):
    sent = [ONE | {"poi_id": f"p{n % 3}", "timestamp": START + n // 3} for n in range(8)]
    post(client, "/checkins", sent, 201)
    rows, cursor = [], ""
    while cursor is not None:
        page = get(client, "/users/u/checkins", limit=2, cursor=cursor)
        rows, cursor = rows + page["items"], page["next_cursor"]
        assert page["total"] == 8
    assert [row["poi_id"] for row in rows] == [row["poi_id"] for row in reversed(sent)]
    assert rows[0].items() >= {"name": "Place 1", "category": "Park", "lon": 8.0}.items()
    assert problem(client.get("/users/u/checkins?cursor=x")) == (422, "cursor")


def test_only_its_own_user_deletes_a_checkin(client):
    post(client, "/checkins", ONE | {"checkin_id": "c1"}, 201)
    visit(client, "v", "p0")
    for stranger in ("v", "nobody"):
        assert problem(client.delete(f"/users/{stranger}/checkins/c1")) == (404, "checkin_id")
    assert client.delete("/users/u/checkins/c1").status_code == 204
    assert (len(history(client, "u")), len(history(client, "v"))) == (0, 1)
