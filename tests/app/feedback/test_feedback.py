import pytest
from sqlalchemy import update

from tests.support.api import START, add_places, get, ids, post, problem, recommended, visit
from wherenext.app.database.clock import DAY, now
from wherenext.app.database.tables import served_lists
from wherenext.app.feedback import stats


def overview(client, **params):
    served = client.app.state.serving.impressions
    client.portal.call(served.flush)
    client.portal.call(served.prune)
    return get(client, "/admin/overview", **params)


def test_a_dismissal_counts_at_once_for_its_user_and_can_be_undone(client):
    add_places(client, 2)
    dismissal = {"poi_id": "p0", "kind": "dismiss"}
    assert "p0" in recommended(client, "u")
    first, retry = (post(client, "/users/u/feedback", dismissal, 201) for _ in range(2))
    assert get(client, "/users/u/dismissals")["items"] == [first] == [retry]
    assert (recommended(client, "u"), len(recommended(client, "v"))) == (["p1"], 2)
    assert client.delete("/users/u/dismissals/p0").status_code == 204
    assert "p0" in recommended(client, "u")
    unknown = client.post("/users/w/feedback", json=dismissal | {"poi_id": "none"})
    assert problem(unknown) == (404, "poi_id")
    assert overview(client)["users"] == 1


def test_rates_credit_the_lists_that_showed_the_place(client):
    add_places(client, 12)
    for user in "abcd":
        visit(client, user, "p0")
    pages = {user: get(client, f"/users/{user}/recommendations", k=1) for user in "abcd"}
    nearby = get(client, "/users/stranger/recommendations", lat=50, lon=8)
    [shown] = ids(pages["a"])
    click = {"poi_id": shown, "kind": "click"}
    post(client, "/users/a/feedback", click | {"request_id": pages["a"]["request_id"]}, 201)
    post(client, "/users/b/feedback", click, 201)
    post(client, "/users/stranger/feedback", click | {"request_id": nearby["request_id"]}, 201)
    visit(client, "c", shown)
    visit(client, "d", "p11")
    summary = overview(client)
    assert (summary["served_lists"], summary["fallback_share"]) == (5, 1)
    assert [list(group.values()) for group in summary["rates"]] == [
        [None, "nearby", 1, 1.0, None],
        [None, "popular", 4, 0.5, 0.25],
    ]


def test_many_lists_are_counted_exactly_and_rated_by_a_sample(client, monkeypatch):
    monkeypatch.setattr(stats, "_SAMPLE", 100)
    add_places(client, 2)
    visit(client, "u", "p0")
    post(client, "/recommendations/batch", {"user_ids": ["u"] * 250})
    visit(client, "u", "p1")
    [group] = overview(client)["rates"]
    assert (group["lists"], group["visit_rate"]) == (250, 1)


@pytest.mark.parametrize("most", [0, 3])
def test_the_record_of_served_lists_is_bounded(settings, open_client, database, most):
    with open_client(settings.model_copy(update={"served_max_lists": most})) as client:
        post(client, "/recommendations/batch", {"user_ids": list("abcde")})
        assert overview(client)["served_lists"] == most
        with database.transaction() as connection:
            connection.execute(update(served_lists).values(time=now() - 31 * DAY))
        assert overview(client)["served_lists"] == 0


def test_the_record_of_served_lists_is_bounded_in_bytes(client, monkeypatch):
    monkeypatch.setattr("wherenext.app.feedback.impressions.MAX_BYTES", 100)
    add_places(client, 21)
    visit(client, "u", "p0")
    for _ in range(2):
        post(client, "/recommendations/batch", {"user_ids": ["u"] * 9, "k": 20})
        assert overview(client)["served_lists"] == 2  # of 52 bytes each


def test_checkins_per_day_count_back_from_the_newest(client):
    assert overview(client)["checkins_per_day"] == []
    add_places(client, 1)
    times = [START, START - 1, START - 2 * 86400, START - 9 * 86400]
    post(client, "/checkins", [{"user_id": 1, "poi_id": "p0", "timestamp": t} for t in times], 201)
    summary = overview(client, days=3)
    assert (summary["users"], summary["pois"], summary["checkins"]) == (1, 1, 4)
    assert [list(day.values()) for day in summary["checkins_per_day"]] == [
        ["2023-11-12", 1],
        ["2023-11-13", 0],
        ["2023-11-14", 2],
    ]
