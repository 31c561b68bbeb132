"""What a place is, through the API: its group, details, hours, chain and duplicates."""

import subprocess

import pytest

from tests.support.api import START, get, history, ids, place, post, problem, recommended, visit

NEW_YORK = {"lat": 40.73, "lon": -73.99}
sqlite_only = pytest.mark.backend("sqlite")


def add(client, *details):
    post(client, "/pois", [place(number, **fields) for number, fields in enumerate(details)])


def with_categories(client, *categories):
    add(client, *({"category": category} for category in categories))


def listed(client, **params):
    return set(recommended(client, "stranger", k=100, **params))


def come_back(client, poi_id, people, times):
    checkins = [
        {"user_id": f"u{user}", "poi_id": poi_id, "timestamp": START + day * 86400}
        for user in range(people)
        for day in range(times)
    ]
    post(client, "/checkins", checkins, 201)


@sqlite_only
def test_errands_and_nameless_places_are_listed_only_when_asked_for(client):
    with_categories(client, "Thai Restaurant", "Airport Gate", "Dentist", "Zorbing", "Bar", "Home")
    client.patch("/pois/p4", json={"name": None})
    client.put("/pois/box", json={"name": "Lidl Express", "category": "Department Store"})
    assert listed(client) == {"p0", "p3"}
    assert listed(client, category="airport gate") == listed(client, group="transit") == {"p1"}
    assert listed(client, include_unlisted=True) == {"p0", "p1", "p2", "p3", "p4", "box"}
    assert [get(client, f"/pois/p{n}")["unlisted"] for n in (0, 1, 4)] == [
        None,
        "errand",
        "nameless",
    ]
    visit(client, "flier", "p1")
    assert "p1" in ids(get(client, "/users/flier/next"))


@sqlite_only
@pytest.mark.parametrize(
    "fields",
    [
        *(
            {"category": home}
            for home in ("Wohnung", "自宅", "Home(private)", "Places > Apartment")
        ),
        {"category": "Building", "categories": ["Apartment"]},
        {"category": "nan"},
        {"category": "Zorbing", "name": "Robin's Apartment"},
        {"category": "Other"},
        {"category": None, "name": "Robin's Apartment"},
    ],
)
def test_a_home_is_shown_to_no_stranger(client, fields):
    add(client, fields)
    visit(client, "resident", "p0")
    assert not listed(client, include_unlisted=True)
    assert not get(client, "/pois")["items"]
    assert ids(get(client, "/users/resident/next")) == ["p0"]


@pytest.mark.parametrize("category", [None, "Kotipesä"])
def test_where_words_fail_a_households_repeat_visits_hide_a_place_at_once(client, category):
    with_categories(client, category, category, "Café")
    for poi_id, people in (("p0", 3), ("p1", 12), ("p2", 3)):
        come_back(client, poi_id, people, times=3)
    assert listed(client) == {"p1", "p2"}
    assert get(client, "/pois/p0")["visibility"] == "held_back"
    client.patch("/pois/p0", json={"private": False})
    assert "p0" in listed(client)


@sqlite_only
@pytest.mark.parametrize("method", ["put", "patch"])
def test_losing_a_placeholder_category_publishes_nothing(client, method):
    with_categories(client, "Other")
    getattr(client, method)("/pois/p0", json={"name": "Robin", "category": None})
    assert get(client, "/pois/p0")["visibility"] == "held_back"
    client.patch("/pois/p0", json={"category": "Zorbing"})
    assert get(client, "/pois/p0")["visibility"] == "public"


@sqlite_only
@pytest.mark.parametrize("method", ["put", "patch"])
def test_a_home_stays_private_under_a_category_that_is_not_recognised(client, method):
    with_categories(client, "Home")
    getattr(client, method)("/pois/p0", json={"name": "Robin", "category": "Zorbing"})
    assert get(client, "/pois/p0")["visibility"] == "private"
    client.patch("/pois/p0", json={"private": False})
    assert get(client, "/pois/p0")["visibility"] == "public"


@sqlite_only
def test_a_merge_does_not_publish_the_position_of_a_check_in(client):
    post(client, "/checkins", {"user_id": "robin", "poi_id": "own", **NEW_YORK}, 201)
    client.put("/pois/bare", json={})
    client.post("/pois/bare/merge", json={"from_poi_id": "own"}).raise_for_status()
    assert get(client, "/pois/bare")["visibility"] == "held_back"


@sqlite_only
def test_a_time_at_the_end_of_the_calendar_is_refused(client):
    add(client, {"opening_hours": "Mo-Fr 09:00-17:00", **NEW_YORK})
    asked = {"at": "9999-12-31T00:00:00Z", **NEW_YORK}
    assert client.get("/users/u/tour", params=asked).status_code == 422
    assert client.get("/users/u/tour", params=asked | {"at": "9998-12-31T23:00"}).is_success


@sqlite_only
def test_a_sync_neither_unhides_a_place_nor_publishes_a_home(client):
    with_categories(client, "Bar", "Wohnung")
    client.patch("/pois/p0", json={"hidden": True})
    with_categories(client, "Bar", "Other")
    assert [get(client, f"/pois/p{n}")["visibility"] for n in (0, 1)] == ["hidden", "private"]


@sqlite_only
def test_the_operator_overrides_the_table(settings, open_client):
    rules = {
        "category_groups": {"ferry": "sight", "Speakeasy": "home"},
        "listed_groups": ["lodging"],
        "private_categories": ["Casino"],
    }
    with open_client(settings.model_copy(update=rules)) as client:
        with_categories(client, "Ferry", "Hotel", "Speakeasy", "Casino", "Wohnung", "Bank")
        assert listed(client) == {"p0", "p1"}
        understood = get(client, "/categories", include_private=True)["items"]
    assert {item["category"]: (item["group"], item["treatment"]) for item in understood} == {
        "Ferry": ("sight", "discover"),
        "Hotel": ("lodging", "discover"),
        "Speakeasy": ("home", "private"),
        "Casino": ("entertainment", "private"),
        "Wohnung": ("home", "private"),
        "Bank": ("service", "errand"),
    }


def test_details_come_with_the_place_in_a_list_and_filter_it(client):
    details = {
        "category": "Thai Restaurant",
        "categories": ["Karaoke Bar"],
        "tags": ["Vegan", "terrace"],
        "chain": "Lotus",
        "price": 2,
        "opening_hours": "24/7",
        "ends_at": "2099-01-01T00:00:00Z",
        "attributes": {"photo": "a.jpg", "sizes": [1, 2]},
    }
    add(
        client,
        details,
        {"category": "Pizza Place", "tags": ["vegan"], "price": 3},
        {"region": "Sea"},
    )
    [item] = get(client, "/users/u/recommendations", tag=["vegan", "Terrace"])["items"]
    assert item | details | {"group": "restaurant"} == item
    assert listed(client, category="Restaurant") == listed(client, tag="vegan") == {"p0", "p1"}
    assert listed(client, category="karaoke bar") == listed(client, max_price=2) == {"p0"}
    assert client.put("/pois/p0", json=(stored := get(client, "/pois/p0"))).json() == stored
    assert [c["category"] for c in get(client, "/categories", region="sea")["items"]] == ["Museum"]


@sqlite_only
@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("opening_hours", "whenever we like"),
        ("price", 5),
        ("tags", ["a"] * 51),
        ("attributes", {"a": "b" * 9000}),
        ("attributes", {"a": 2**70}),
    ],
)
def test_a_bad_detail_is_refused_by_name(client, field, value):
    assert problem(client.put("/pois/p", json={field: value})) == (422, field)


@sqlite_only
@pytest.mark.parametrize(
    ("at", "expected"),
    [
        ("2026-01-09T13:30:00Z", {"p0", "p2"}),  # 8:30 on a Friday in winter
        ("2026-01-09T12:30:00Z", {"p2"}),
        ("2026-07-10T12:30:00Z", {"p0", "p2"}),  # 8:30 in summer
        ("2026-07-11T06:59:00Z", {"p1", "p2"}),  # Friday night, at 2:59
        ("2026-07-11T07:00:00Z", {"p2"}),
    ],
)
def test_a_list_with_a_time_leaves_out_what_is_closed_there_and_then(client, at, expected):
    hours = "Mo-Fr 08:00-18:00", "Fr 20:00-03:00", None
    add(client, *(NEW_YORK | {"opening_hours": text} for text in hours))
    assert listed(client, at=at) == expected
    assert listed(client, at=at, include_closed=True) == listed(client) == {"p0", "p1", "p2"}


@sqlite_only
def test_with_a_position_it_is_now_and_what_has_ended_is_in_no_list(client):
    add(client, {"opening_hours": "off"}, {"ends_at": "2020-06-01T00:00Z"}, {"closed": True}, {})
    assert listed(client, lat=50, lon=8) == listed(client, at="now") == {"p3"}
    assert listed(client, include_unlisted=True) == {"p0", "p3"}
    assert listed(client, at="2020-05-01T00:00Z") == {"p1", "p3"}


@sqlite_only
def test_a_chain_comes_once_in_any_ten_across_pages_and_the_rest_move_down(client):
    branches = [
        {"name": "Kiln"},
        {"name": "KILN - Old Town"},
        {"name": "Roastery", "chain": "Kiln"},
    ]
    add(client, *branches, *[{}] * 22)
    whole, cursor = [], ""
    while cursor is not None:
        page = get(client, "/users/u/recommendations", k=4, lat=50, lon=8, cursor=cursor)
        whole, cursor = whole + ids(page), page["next_cursor"]
    assert [whole.index(f"p{n}") for n in range(3)] == [0, 10, 20]
    assert len(set(whole)) == 25
    assert recommended(client, "u", k=3, lat=50, lon=8, max_per_chain=0) == ["p0", "p1", "p2"]


def test_a_merged_duplicate_hands_over_its_visits_and_its_id_keeps_working(client):
    add(client, {}, {"tags": ["vegan"]}, {})
    both = [{"user_id": "u", "poi_id": id, "timestamp": START} for id in ("p0", "p1")]
    post(client, "/checkins", both, 201)
    visit(client, "v", "p1")
    post(client, "/users/w/feedback", {"poi_id": "p1", "kind": "dismiss"}, 201)
    for _ in range(2):
        merged = post(client, "/pois/p0/merge", {"from_poi_id": "p1"})
        assert (merged["poi_id"], merged["visitors"], merged["tags"]) == ("p0", 2, ["vegan"])
    assert post(client, "/checkins", both, 201)["stored"] == 0
    visit(client, "x", "p1")
    add(client, {}, {"name": "Back again"})
    assert client.delete("/pois/p1").is_success
    assert get(client, "/pois/p1")["poi_id"] == "p0"
    assert listed(client) == {"p0", "p2"}
    assert listed(client, exclude="p1") == {"p2"}
    for user in "uvx":
        assert [checkin["poi_id"] for checkin in history(client, user)] == ["p0"]
    assert recommended(client, "w") == ["p2"]


@sqlite_only
@pytest.mark.parametrize(
    ("name", "nearest"), [("categories", "category"), ("open_now", "at"), ("radius", "radius_km")]
)
def test_a_mistyped_filter_is_refused_with_the_nearest_name(client, name, nearest):
    for response in (
        client.get("/users/u/recommendations", params={name: "1"}),
        client.post("/recommendations", params={name: "1"}, json={}),
    ):
        assert problem(response) == (422, name)
        assert f"`{nearest}`" in response.json()["detail"]
    assert client.get("/users/u/recommendations?_cache=1").is_success


@sqlite_only
def test_geojson_is_given_only_if_it_is_acceptable(client):
    for accept, kind in (
        ("application/geo+json;q=0.5", "geo+json"),
        ("application/geo+json;q=0", "json"),
    ):
        headers = client.get("/users/u/recommendations", headers={"Accept": accept}).headers
        assert (headers["content-type"], headers["vary"]) == (f"application/{kind}", "Accept")


@pytest.mark.backend("postgresql")
def test_a_replica_reloads_when_a_backup_is_restored_under_it(
    client, settings, postgresql, tmp_path
):
    def run(program, *arguments):
        subprocess.run([postgresql.programs / program, *arguments], check=True)

    add(client, {})
    run("pg_dump", "--format=custom", "--file", tmp_path / "dump", settings.database_url)
    client.put("/pois/lost", json={"name": "Lost"})
    run("pg_restore", "--clean", "--dbname", settings.database_url, tmp_path / "dump")
    client.put("/pois/home", json={"category": "Home"})
    assert client.get("/pois/lost").status_code == 404
    assert get(client, "/pois/home")["visibility"] == "private"
    assert listed(client) == {"p0"}
