"""Ratings, feedback and live visits reach the lists."""

import time

import pytest

from tests.support.api import START, get, history, post, recommended, visit
from wherenext.app.recommendations import histories

BARS = ["p3", "p7", "p11"]


def bars_in_top(client, user_id):
    items = get(client, f"/users/{user_id}/recommendations", k=5)["items"]
    return sum(item["category"] == "Bar" for item in items)


def rate(client, user_id, stars):
    checkins = [
        {"user_id": user_id, "poi_id": id, "timestamp": START, "rating": stars} for id in BARS
    ]
    return post(client, "/checkins", checkins, 201)


def give(client, user_id, kind, *poi_ids):
    for poi_id in poi_ids:
        post(client, f"/users/{user_id}/feedback", {"poi_id": poi_id, "kind": kind}, 201)


def test_a_rating_steers_at_once_and_can_be_changed(trained_town):
    rate(trained_town, "critic", 5)
    assert bars_in_top(trained_town, "critic") == 3
    assert (
        rate(trained_town, "critic", 5)["stored"],
        rate(trained_town, "critic", 1)["stored"],
    ) == (0, 3)
    assert bars_in_top(trained_town, "critic") == 0
    assert [checkin["rating"] for checkin in history(trained_town, "critic")] == [1, 1, 1]


@pytest.mark.parametrize("kind", ["like", "save", "click"])
@pytest.mark.backend("sqlite")
def test_interest_alone_brings_more_of_the_kind(trained_town, kind):
    give(trained_town, "browser", kind, *BARS)
    assert bars_in_top(trained_town, "browser") >= 3


def test_a_dislike_replaces_a_like_moves_with_a_merge_and_can_be_undone(trained_town):
    give(trained_town, "guest", "like", "p3")
    give(trained_town, "guest", "dislike", *BARS)
    post(trained_town, "/users/member/merge", {"from_user_id": "guest"})
    assert {item["kind"] for item in get(trained_town, "/users/member/feedback")["items"]} == {
        "dislike"
    }
    assert bars_in_top(trained_town, "member") == 0
    assert "p3" not in recommended(trained_town, "member", k=100)
    assert trained_town.delete("/users/member/feedback/dislike/p3").is_success
    assert "p3" in recommended(trained_town, "member", k=100)


def test_first_visits_since_training_count_once_and_new_accounts_hardly(trained_town):
    service = trained_town.app.state.serving.recommendations
    recommended(trained_town, "u0")
    trends = service.recommender.retriever.trends
    trends.clock = trends.clock._replace(probation=86400)
    before = trends.visitors[[20, 21]]
    for number in range(8):
        visit(trained_town, f"u{number}", "p20")
        visit(trained_town, f"fake{number}", "p21")
    for _ in range(2):
        trained_town.portal.call(service.follow_trends)
        visit(trained_town, "u0", "p20")
    assert (trends.visitors[[20, 21]] - before).tolist() == [8, 2]


def read(client, user_id):
    service = client.app.state.serving.recommendations
    revisions = client.portal.call(service.sync, user_id)
    return client.portal.call(service._histories.read, revisions)


def test_equal_times_keep_their_order_and_a_fast_clock_outranks_nothing(town):
    same = [{"user_id": "x", "poi_id": id, "timestamp": START} for id in ("p5", "p2", "p9")]
    ahead = {"user_id": "x", "poi_id": "p1", "timestamp": time.time() + 20 * 3600}
    post(town, "/checkins", [*same, ahead], 201)
    visit(town, "x", "p0")
    assert read(town, "x").pois.tolist() == [5, 2, 9, 1, 0]


@pytest.mark.backend("sqlite")
def test_a_very_long_history_is_summed_but_forgets_no_place(town, monkeypatch):
    monkeypatch.setattr(histories, "MAX_CHECKINS", 2)
    visit(town, "x", "p4", "p4", "p4", "p1", "p2", "p3")
    found = read(town, "x")
    assert (found.pois.tolist(), found.counts.tolist()) == ([1, 4, 2, 3], [1, 3, 1, 1])
