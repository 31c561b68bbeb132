"""The ways in which recommenders are known to fail their users."""

import pytest

from tests.support.api import (
    PLACES,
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

pytestmark = pytest.mark.usefixtures("either_way")


def test_a_checkin_removes_the_top_place_from_a_cached_list(town):
    for user in ("u0", "newcomer"):
        top = recommended(town, user)[0]
        assert recommended(town, user)[0] == top
        visit(town, user, top)
        assert top not in recommended(town, user)
        assert top in recommended(town, user, k=PLACES, include_visited=True)


def test_a_hidden_or_deleted_place_is_in_no_list_or_reason_at_once(town):
    visit(town, "u0", "p10", "p11")
    assert all(ids(page) for page in every_list(town, "u0", "p1").values())
    town.patch("/pois/p10", json={"hidden": True})
    town.delete("/pois/p11")
    for filters in ({}, {"include_visited": True}):
        for route, page in every_list(town, "u0", "p1", **filters).items():
            for trace in ("'p10'", "'p11'", "Place 10", "Place 11"):
                assert trace not in str(page), route


def test_an_edited_category_counts_at_once_in_any_letter_case(town):
    assert not any(ids(page) for page in every_list(town, "u0", "p1", category="straße").values())
    town.patch("/pois/p20", json={"category": "Strasse"})
    for route, page in every_list(town, "u0", "p1", category="straße").items():
        assert [(item["poi_id"], item["category"]) for item in page["items"]] == [
            ("p20", "Strasse")
        ], route


def test_a_list_holds_exactly_the_eligible_places_when_they_are_few(town):
    near = {"lat": 50.018, "lon": 8, "radius_km": 0.3}
    for route, page in every_list(town, "u0", "p1", **near).items():
        assert sorted(ids(page)) == ["p16", "p17", "p18", "p19", "p20"], route
    assert len(recommended(town, "u0", k=3, **near)) == 3


def test_someone_who_has_been_everywhere_gets_an_empty_list(town):
    visit(town, "u0", *(f"p{number}" for number in range(PLACES)))
    assert get(town, "/users/u0/recommendations").items() >= {"next_cursor": None}.items()
    assert recommended(town, "u0") == []


def test_distances_hold_across_longitude_180_and_the_pole(town):
    odd = {"east": (0, 179.999), "west": (0, -179.999), "a": (89.999, 0), "b": (89.999, 180)}
    post(town, "/pois", [place(0, poi_id=id, lat=lat, lon=lon) for id, (lat, lon) in odd.items()])
    for here, across in (("east", "west"), ("a", "b")):
        lat, lon = odd[here]
        page = get(town, "/users/u0/recommendations", lat=lat, lon=lon, radius_km=1)
        distances = {item["poi_id"]: item["distance_km"] for item in page["items"]}
        assert distances == {here: 0, across: 0.222}
    assert sorted(recommended(town, "u0", bbox="179,-1,-179,1")) == ["east", "west"]


def test_a_position_alone_favours_a_city_that_the_user_has_never_seen(town):
    post(town, "/pois", [place(number, lat=35 + number / 1e4, lon=139) for number in (90, 91)])
    assert sorted(recommended(town, "u0", k=2, lat=35, lon=139)) == ["p90", "p91"]


def test_a_home_reaches_only_its_visitors(town):
    town.put("/pois/p5", json=place(5, name="Ada's flat", category="home (PRIVATE)"))
    visit(town, "resident", "p5")
    visit(town, "stranger", "p4", "p6")
    for filters in ({"include_visited": True}, {"category": "Home (private)"}):
        for route, page in every_list(town, "stranger", "p4", **filters).items():
            assert "'p5'" not in str(page) and "Ada" not in str(page), route
    assert "Home" not in str(get(town, "/categories"))
    assert "p5" in ids(get(town, "/users/resident/next", k=PLACES))
    assert "p5" in [row["poi_id"] for row in history(town, "resident")]

    def claiming(poi_id):
        body = {"visited": [poi_id], "include_visited": True, "k": PLACES}
        return post(town, "/recommendations", body) | {"request_id": None}

    assert claiming("p5") == claiming("nowhere")
    refusals = [town.get(f"/pois/{id}/similar?user_id=stranger") for id in ("p5", "nowhere")]
    assert [problem(refusal) for refusal in refusals] == [(404, "poi_id")] * 2
    assert refusals[0].json()["detail"] == refusals[1].json()["detail"]
    assert ids(get(town, "/pois/p5/similar", user_id="resident"))
