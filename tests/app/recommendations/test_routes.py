import json
import time
from itertools import pairwise

import pytest

from tests.support.api import (
    PLACES,
    START,
    add_places,
    every_list,
    get,
    history,
    ids,
    place,
    post,
    problem,
    recommended,
    visit,
)
from wherenext.app.recommendations.schemas import PoiList

pytestmark = pytest.mark.backend("sqlite")
GEOJSON = {"Accept": "application/geo+json"}


def test_an_empty_service_answers_with_empty_lists(client):
    for route in ("recommendations", "next", "tour?lat=0&lon=0"):
        assert client.get(f"/users/u/{route}").json()["items"] == []
    assert post(client, "/recommendations", {"visited": ["p1"]})["items"] == []


def test_the_response_and_the_metrics_say_what_answered(town, install_model):
    def strategy(user, **params):
        page = get(town, f"/users/{user}/recommendations", **params)
        return page["strategy"], page["model_version"]

    assert strategy("u0") == ("popular", None)
    assert strategy("u0", lat=50, lon=8) == ("nearby", None)
    assert 'strategy="nearby"' in town.get("/metrics").text
    version = install_model()
    assert strategy("u0") == ("personalized", version)
    assert strategy("stranger") == ("popular", version)


def test_a_new_user_and_a_new_place_need_no_retraining(trained_town):
    post(trained_town, "/pois", place(99, lat=50.0121))
    visit(trained_town, "newcomer", "p12")
    page = get(trained_town, "/users/newcomer/recommendations", k=PLACES)
    assert page["strategy"] == "personalized"
    assert "p99" in ids(page)


def test_a_model_that_knew_an_erased_user_treats_their_id_as_new(trained_town):
    trained_town.delete("/users/u0")
    assert get(trained_town, "/users/u0/recommendations")["strategy"] == "popular"
    for user in ("u0", "newcomer"):
        post(trained_town, "/checkins", {"user_id": user, "poi_id": "p9", "timestamp": START}, 201)
    returned, new = (get(trained_town, f"/users/{u}/recommendations") for u in ("u0", "newcomer"))
    assert returned["items"] == new["items"]


def test_a_model_may_know_more_places_than_the_catalogue(client, install_model):
    add_places(client, 3)
    visit(client, "u0", "p0")
    install_model()
    for route, page in every_list(client, "u0", "p0", include_visited=True).items():
        assert {"p1", "p2"} <= set(ids(page)) <= {"p0", "p1", "p2"}, route


def test_every_list_has_the_documented_shape_and_names_only_own_visits(trained_town):
    visited = {row["poi_id"] for row in history(trained_town, "u3")}
    lists = every_list(trained_town, "u3", min(visited))
    del lists["catalogue"]
    for route, page in lists.items():
        page.pop("user_id", None)
        parsed = PoiList.model_validate(page, extra="forbid")
        named = [item.reason for item in parsed.items if item.reason.poi_id]
        assert named and {reason.poi_id for reason in named} <= visited, route
        for reason in named:
            name = f"Place {reason.poi_id[1:]}"
            assert reason.kind == "visited_before" or reason.text.endswith(name)


def test_pages_neither_repeat_nor_skip_while_the_data_changes(trained_town):
    seen, cursor = [], ""
    while cursor is not None:
        page = get(trained_town, "/users/pager/recommendations", k=5, cursor=cursor, diversity=1)
        seen, cursor = seen + ids(page), page["next_cursor"]
        visit(trained_town, "pager", seen[-1])
    assert sorted(seen) == sorted(f"p{number}" for number in range(PLACES))


def test_diversity_spreads_a_list_over_categories(client):
    post(client, "/pois", [place(n, category="Bar" if n > 3 else "Café") for n in range(6)])
    visit(client, "regular", "p0", "p1", "p2", "p3")
    client.portal.call(client.app.state.serving.recommendations.replica.poll)

    def categories(diversity):
        page = get(client, "/users/u/recommendations", k=2, diversity=diversity)
        return [item["category"] for item in page["items"]]

    assert (categories(0), categories(1)) == (["Café", "Café"], ["Café", "Bar"])


def test_unlisted_categories_come_only_when_asked_for(settings, open_client):
    with open_client(settings.model_copy(update={"unlisted_categories": ["park"]})) as client:
        add_places(client, 3)
        assert sorted(recommended(client, "u")) == ["p0", "p2"]
        assert recommended(client, "u", category="PARK") == ["p1"]


def test_every_list_comes_as_geojson(town):
    post(town, "/pois", {"poi_id": "nowhere", "name": "Nowhere", "category": "Idea"})
    responses = [
        town.get(url, headers=GEOJSON)
        for url in ("/users/u0/recommendations?k=99", "/users/u0/next", "/pois/p1/similar", "/pois")
    ]
    responses += [
        town.get("/users/u0/tour?lat=50&lon=8", headers=GEOJSON),
        town.post("/recommendations", json={}, headers=GEOJSON),
        town.post("/users/u0/rank", json={"poi_ids": ["p1"]}, headers=GEOJSON),
    ]
    for response in responses:
        assert response.headers["content-type"] == "application/geo+json"
        assert response.json()["type"] == "FeatureCollection"
        feature = response.json()["features"][0]
        assert feature["geometry"]["coordinates"] == [8, feature["properties"]["lat"]]
    assert [f["id"] for f in responses[0].json()["features"] if not f["geometry"]] == ["nowhere"]
    assert "items" in get(town, "/users/u0/next")


def test_a_tour_stays_within_its_budget(trained_town):
    tour = get(trained_town, "/users/u0/tour", lat=50.012, lon=8, stops=3, max_km=0.9)
    stops = [50.012, *(item["lat"] for item in tour["items"])]
    legs = [111.195 * abs(a - b) for a, b in pairwise(stops)]
    assert [item["leg_km"] for item in tour["items"]] == pytest.approx(legs, abs=0.002)
    assert len(legs) == 3 and tour["total_km"] == pytest.approx(sum(legs), abs=0.002)
    assert tour["total_km"] <= 0.9


def test_next_follows_the_clock_only_for_a_live_history(trained_town):
    def scores(user, **params):
        return [
            item["score"] for item in get(trained_town, f"/users/{user}/next", **params)["items"]
        ]

    assert (
        scores("u0") == scores("u0", at=START + 7 * 3000 + 7200) != scores("u0", at=START + 10**7)
    )
    recent = {"user_id": "u0", "poi_id": "p0", "timestamp": time.time() - 86400}
    post(trained_town, "/checkins", recent, 201)
    assert scores("u0") == pytest.approx(scores("u0", at=time.time()), abs=0.01)
    assert "p0" in ids(get(trained_town, "/users/u0/next"))
    assert "p0" not in ids(get(trained_town, "/users/u0/next", include_visited=False, k=99))


def test_many_users_get_what_each_would_alone(trained_town):
    user_ids = [f"u{number}" for number in range(40)]
    results = post(trained_town, "/recommendations/batch", {"user_ids": user_ids})["results"]
    assert [result["user_id"] for result in results] == user_ids
    assert [ids(result) for result in results] == [recommended(trained_town, u) for u in user_ids]
    assert len({result["request_id"] for result in results}) == 40


def test_a_post_takes_filters_from_its_query_string_too(town):
    page = post(town, "/users/u0/rank?category=Park&k=9", {"poi_ids": ["p1", "p2", "p5", "gone"]})
    assert sorted(ids(page)) == ["p1", "p5"]
    assert len(ids(post(town, "/recommendations?k=9", {"k": 2, "bbox": [7, 49, 9, 51]}))) == 2
    assert ids(post(town, "/users/u0/rank", {"poi_ids": []})) == []


def test_null_is_an_empty_list(town):
    nulls = dict.fromkeys(["visited", "category", "exclude_category", "exclude"])
    assert ids(post(town, "/recommendations", nulls)) == ids(post(town, "/recommendations", {}))


def test_bad_parameters_are_named(town):
    cases = {
        "k": ["0", "501", "x", ""],
        "lat": ["91&lon=0", "nan&lon=0"],
        "radius_km": ["-1&lat=0&lon=0", "inf&lat=0&lon=0"],
        "bbox": ["1,2,3", "0,5,1,4", "a,b,c,d"],
        "cursor": ["x", "1é", "1AAAA"],
        "diversity": ["2"],
        "at": ["soon"],
    }
    for field, values in cases.items():
        for value in values:
            assert problem(town.get(f"/users/u/next?{field}={value}")) == (422, field), value
    assert problem(town.get("/users/u/next?radius_km=1")) == (422, "lat")
    assert problem(town.get("/users/u/next?lat=1")) == (422, "lon")
    assert problem(town.get("/users/u/tour")) == (422, "lat")
    assert problem(town.get("/users/a%00/next")) == (422, "user_id")
    assert problem(town.get(f"/users/{'x' * 257}/next")) == (422, "user_id")


def test_the_command_prints_and_writes_what_the_api_answers(trained_town, wherenext, tmp_path):
    expected = recommended(trained_town, "u1", k=3, category="Park")
    trained_town.patch(f"/pois/{expected[0]}", json={"name": "=1+1\x1b"})
    table = wherenext.run("recommend", "u1", "-k", 3, "--category", "park").stdout
    assert [line.split()[1] for line in table.splitlines()[1:]] == expected
    assert "\x1b" not in table

    wherenext.run("recommend", "-k", 3, "--category", "park", "-o", tmp_path / "all.csv")
    rows = [row.split(",") for row in (tmp_path / "all.csv").read_text().splitlines()]
    assert [row[2] for row in rows if row[0] == "u1"] == expected
    assert not any(cell.startswith("=") for row in rows for cell in row)

    wherenext.run("recommend", "-o", tmp_path / "all.jsonl")
    lists = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    assert [ids(page) for page in lists] == [recommended(trained_town, f"u{n}") for n in range(24)]
    refused = wherenext.run("recommend", "u1", "--radius-km", -1, check=False)
    assert refused.stderr.startswith("Error: --radius-km: ")
