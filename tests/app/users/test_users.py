import threading

import pytest
from sqlalchemy import func, insert, select

from tests.support.api import START, add_places, get, history, post, problem, recommended, visit
from wherenext.app.database.tables import NO_TIME, checkins, feedback, served_lists, users
from wherenext.app.users.privacy import erase_user


@pytest.fixture
def client(client):
    add_places(client, 4)
    return client


def flush(client):
    client.portal.call(client.app.state.serving.impressions.flush)


def rows_about_users(database):
    with database.read() as connection:
        tables = (users, checkins, feedback, served_lists)
        return [connection.scalar(select(func.count()).select_from(table)) for table in tables]


def test_an_export_holds_everything_and_erasure_leaves_nothing(client, database):
    visit(client, "u", "p0")
    post(client, "/users/u/feedback", {"poi_id": "p1", "kind": "dismiss"}, 201)
    listed = recommended(client, "u")
    flush(client)
    export = get(client, "/users/u/export")
    assert export["checkins"] == history(client, "u")
    assert [(row["poi_id"], row["kind"]) for row in export["feedback"]] == [("p1", "dismiss")]
    assert [row["poi_ids"] for row in export["served_lists"]] == [listed]

    assert client.delete("/users/u").status_code == client.delete("/users/u").status_code == 204
    assert rows_about_users(database) == [0, 0, 0, 0]
    assert problem(client.get("/users/u/export")) == (404, "user_id")
    assert len(recommended(client, "u")) == 4


def test_the_position_that_only_a_checkin_gave_goes_with_the_last_visitor(
    client, settings, open_client
):
    def position(poi_id):
        return get(replica, f"/pois/{poi_id}")["lat"]

    at = {"lat": 48.1, "lon": 11.5}
    post(client, "/pois", [{"poi_id": "flat", "category": "Home"} | at, {"poi_id": "listed"} | at])
    visits = ["u", "own"], ["u", "shared"], ["v", "shared"], ["u", "flat"], ["u", "listed"]
    sent = [{"user_id": user_id, "poi_id": poi_id} | at for user_id, poi_id in visits]
    shared = post(client, "/checkins", sent, 201)["checkin_ids"][2]
    with open_client(settings) as replica:
        client.delete("/users/u")
        assert list(map(position, ["own", "flat", "shared", "listed"])) == [None, None, 48.1, 48.1]
        client.delete(f"/users/v/checkins/{shared}")
        assert position("shared") is None
        post(client, "/checkins", {"user_id": "w", "poi_id": "own", "lat": 1, "lon": 2}, 201)
        assert position("own") == 1


def test_erasure_stops_the_records_that_another_replica_has_queued(
    client, database, settings, open_client
):
    visit(client, "u", "p0")
    with open_client(settings) as replica:
        recommended(replica, "u")
        client.delete("/users/u")
        visit(client, "u", "p1")
    assert rows_about_users(database) == [1, 1, 0, 0]


def test_records_written_during_an_erasure_do_not_outlive_it(client, database):
    visit(client, "u", "p0")
    recommended(client, "u")
    flushing = threading.Thread(target=flush, args=[client])
    with database.change() as change:
        erase_user(change, "u")
        flushing.start()
        flushing.join(0.2)
    flushing.join()
    assert rows_about_users(database) == [0, 0, 0, 0]


def test_erasing_an_id_that_looks_like_a_route_erases_only_it(client):
    visit(client, "a", "p0")
    visit(client, "a/checkins/7", "p0")
    assert client.delete("/users/a/checkins/7").status_code == 404
    assert client.delete("/users/a%2Fcheckins%2F7").status_code == 204
    assert [user["user_id"] for user in get(client, "/admin/users")["items"]] == ["a"]


def test_a_merge_moves_everything_once(client, database):
    for user, own in (("visitor", "p1"), ("account", "p2")):
        shared = {"user_id": user, "poi_id": "p0", "timestamp": START}
        post(client, "/checkins", [shared, shared | {"poi_id": own}], 201)
        post(client, f"/users/{user}/feedback", {"poi_id": "p3", "kind": "dismiss"}, 201)
    with database.change() as change:
        counts = [{"user_key": key, "poi_key": 0, "time": NO_TIME, "visits": 2} for key in (0, 1)]
        change.connection.execute(insert(checkins), counts)
    recommended(client, "visitor")
    flush(client)
    merge = {"from_user_id": "visitor"}
    assert [post(client, "/users/account/merge", merge)["checkins"] for _ in range(2)] == [1, 0]
    assert rows_about_users(database) == [1, 4, 1, 1]
    untimed = history(client, "account")[-1]
    assert (untimed["timestamp"], untimed["visits"]) == (None, 4)
    assert client.delete(f"/users/account/checkins/{untimed['checkin_id']}").status_code == 204
    assert problem(client.post("/users/visitor/merge", json=merge)) == (422, "from_user_id")


def test_the_operator_finds_users_by_prefix_or_at_random(client):
    for user in ("a%", "ab", "Ac", "b"):
        visit(client, user, "p0", "p1")
    assert get(client, "/admin/users", prefix="a%")["items"] == [{"user_id": "a%", "checkins": 2}]
    assert len(get(client, "/admin/users", prefix="a")["items"]) == 2
    drawn = {str(get(client, "/admin/users", random=True, limit=1)) for _ in range(20)}
    assert len(drawn) > 1
