import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.support.api import add_places, get, history, ids, path, place, post, problem, visit
from wherenext.app.pois.name_index import NameIndex


def test_a_place_is_created_edited_and_sent_back(client):
    url = path("pois", "a/similar")
    assert client.put(url, json={"name": "Pier", "lat": 1, "lon": 2}).status_code == 201
    assert client.patch(url, json={"category": "Café", "name": None}).status_code == 200
    stored = get(client, url)
    assert stored.items() >= {"name": None, "category": "Café", "lon": 2}.items()
    again = client.put(url, json=stored)
    assert (again.status_code, again.json()) == (200, stored)
    assert problem(client.put("/pois/other", json=stored)) == (422, "poi_id")
    assert problem(client.patch(url, json={"lat": None})) == (422, "lat")
    assert problem(client.patch("/pois/other", json={})) == (404, "poi_id")


def test_empty_text_is_no_value(client):
    stored = client.put("/pois/p", json={"name": "", "category": " ", "region": ""}).json()
    assert [stored[field] for field in ("name", "category", "region")] == [None] * 3


def test_a_bulk_upsert_is_all_or_nothing_and_keeps_private_places_private(client):
    post(client, "/pois", place(0, private=True))
    assert problem(client.post("/pois", json=[place(1), place(2, lat=99)])) == (422, "[1].lat")
    assert problem(client.post("/pois", json=[place(1), place(1)])) == (422, "poi_id")
    assert post(client, "/pois", [place(0), place(1)]) == {"created": 1, "replaced": 1}
    assert get(client, "/pois/p0")["visibility"] == "private"


def test_a_put_that_is_silent_on_privacy_publishes_nothing(client):
    post(client, "/pois", [place(0, category="Home"), place(1, private=True)])
    for url in ("/pois/p0", "/pois/p1"):
        for body in ({"name": "Flat"}, {"category": None, "private": None}):
            assert client.put(url, json=body).json()["visibility"] == "private"
    post(client, "/pois", [place(0), place(1, private=False)])
    assert ids(get(client, "/pois")) == ["p0", "p1"]


def test_clearing_the_category_of_a_home_does_not_publish_it(client):
    post(client, "/pois", [place(0, category="Home"), place(1, category="Bar")])
    assert client.patch("/pois/p0", json={"category": None}).json()["visibility"] == "private"
    assert client.patch("/pois/p1", json={"category": None}).json()["visibility"] == "public"
    assert client.patch("/pois/p0", json={"private": False}).json()["visibility"] == "public"


def test_a_private_category_is_private_however_it_is_padded_or_flagged(client):
    post(client, "/pois", place(0, category=" home ", private=False))
    assert get(client, "/pois/p0")["visibility"] == "private"


def test_a_deleted_place_keeps_its_checkins_and_comes_back(client):
    add_places(client, 1)
    visit(client, "u", "p0")
    assert client.delete("/pois/p0").status_code == 204
    assert problem(client.get("/pois/p0")) == problem(client.delete("/pois/p0")) == (404, "poi_id")
    visit(client, "late", "p0")
    assert [row["name"] for row in history(client, "u")] == ["Place 0"]
    assert ids(get(client, "/pois", include_hidden=True, include_private=True)) == []
    assert client.put("/pois/p0", json={}).json()["visitors"] == 2


def test_a_place_made_by_a_checkin_goes_public_with_its_third_visitor(client):
    def after_visit_of(user):
        post(client, "/checkins", {"user_id": user, "poi_id": "p", "lat": 1, "lon": 1}, 201)
        return get(client, "/pois/p")["visibility"]

    assert [after_visit_of(user) for user in "aabc"] == ["held_back"] * 3 + ["public"]
    client.delete("/users/c")
    assert get(client, "/pois/p")["visibility"] == "held_back"
    assert client.put("/pois/p", json={"name": "Named"}).json()["visibility"] == "held_back"
    assert client.patch("/pois/p", json={"private": False}).json()["visibility"] == "public"


def test_search_pages_by_name_and_shows_unpublished_places_only_on_request(client):
    add_places(client, 5)
    cafe = {"name": "Pier CAFÉ 100%", "region": "Docks"}
    odd = [place(5, **cafe), place(6, private=True, **cafe), place(7, hidden=True, **cafe)]
    post(client, "/pois", odd)
    assert ids(get(client, "/pois", q="café pier")) == ids(get(client, "/pois", q="%")) == ["p5"]
    assert ids(get(client, "/pois", region="docks", include_private=True)) == ["p5", "p6"]
    assert ids(get(client, "/pois", q="pier", include_hidden=True)) == ["p5", "p7"]
    assert ids(get(client, "/pois", q="no such")) == ids(get(client, "/pois", q="0p")) == []
    first = get(client, "/pois", limit=4)
    last = get(client, "/pois", limit=4, cursor=first["next_cursor"])
    assert ids(first) + ids(last) == [f"p{number}" for number in range(6)]
    assert (last["total"], last["next_cursor"]) == (6, None)


@pytest.mark.parametrize("few", [0, 100])
def test_search_follows_renamed_and_new_places(client, monkeypatch, few):
    monkeypatch.setattr("wherenext.app.pois.name_index._FEW", few)
    add_places(client, 3)
    assert ids(get(client, "/pois", q="strasse")) == []
    client.patch("/pois/p1", json={"name": "Große Straße"})
    post(client, "/pois", [place(3, name=None), place(4, name="strasse")])
    assert ids(get(client, "/pois", q="STRASSE")) == ["p4", "p1"]
    post(client, "/pois", [place(3, name="Strasse")])
    assert ids(get(client, "/pois", q="straße")) == ["p3", "p4", "p1"]


def test_a_search_never_shows_a_place_that_turns_private_meanwhile(client, monkeypatch):
    post(client, "/pois", place(0, name="Café"))
    search, searching = NameIndex.search, Event()

    def slowly(*arguments):
        searching.set()
        time.sleep(0.3)
        return search(*arguments)

    monkeypatch.setattr(NameIndex, "search", slowly)
    with ThreadPoolExecutor() as pool:
        found = pool.submit(get, client, "/pois")
        assert searching.wait(10)
        client.patch("/pois/p0", json={"name": "A flat", "private": True})
    assert [item["name"] for item in found.result()["items"]] == ["Café"]


@pytest.mark.parametrize("few", [0, 100])
def test_search_knows_turkish_capitals_and_loose_accents(client, monkeypatch, few):
    monkeypatch.setattr("wherenext.app.pois.name_index._FEW", few)
    names = ["Cafe\u0301 Zed", "İstanbul Kebap", "Kadıköy"]
    post(client, "/pois", [place(key, name=name, region=name) for key, name in enumerate(names)])
    for key, spelling in enumerate(["café zed", "istanbul kebap", "KADIKÖY"]):
        assert ids(get(client, "/pois", q=spelling)) == [f"p{key}"]
        assert ids(get(client, "/pois", region=spelling)) == [f"p{key}"]


@pytest.mark.backend("sqlite")
@pytest.mark.parametrize("few", [0, 100])
def test_search_ignores_accents_and_apostrophes(client, monkeypatch, few):
    monkeypatch.setattr("wherenext.app.pois.name_index._FEW", few)
    names = ["Café Habana", "Joe's Pizza", "Lou’s", "Łódź Smørrebrød", "バス", "ハス"]
    post(client, "/pois", [place(key, name=name) for key, name in enumerate(names)])
    for key, spelling in enumerate(["cafe habana", "Joe’s Pizza", "lous", "lodz smorre", "ﾊﾞｽ"]):
        assert ids(get(client, "/pois", q=spelling)) == [f"p{key}"]


@pytest.mark.backend("sqlite")
def test_search_puts_exact_then_popular_and_near_places_first(client):
    names = ["Sometimes Square", "Times Square Hotel", "W Times Square", "Times Square"]
    post(client, "/pois", [place(key, name=name) for key, name in enumerate(names)])
    post(client, "/pois", place(4, name="Times Square Diner", lat=51))
    for user in "abc":
        visit(client, user, "p0", "p2")
    post(client, "/pois", place(9))  # brings the counts of visitors along
    assert ids(get(client, "/pois", q="times square")) == ["p3", "p2", "p1", "p4", "p0"]
    assert ids(get(client, "/pois", q="times squ", lat=51, lon=8)) == ["p4", "p2", "p3", "p1", "p0"]


@pytest.mark.backend("sqlite")
@pytest.mark.parametrize("by_relevance", [3, 100])
def test_search_pages_hold_while_popularity_changes(client, monkeypatch, by_relevance):
    monkeypatch.setattr("wherenext.app.pois.search._BY_RELEVANCE", by_relevance)
    add_places(client, 9)
    found, cursor = [], ""
    while cursor is not None:
        page = get(client, "/pois", q="place", limit=2, cursor=cursor)
        found, cursor = found + ids(page), page["next_cursor"]
        visit(client, f"u{len(found)}", f"p{9 - len(found)}")
        post(client, "/pois", place(20 + len(found), name="Other"))
    assert found[2] == "p7"
    assert sorted(found) == [f"p{number}" for number in range(9)]


def test_search_near_a_position_pages_nearest_first(client):
    post(client, "/pois", [{"poi_id": "nowhere"}, *map(place, range(4))])
    first = get(client, "/pois", lat=50.0021, lon=8, limit=2)
    post(client, "/pois", place(9, lat=50.0021))
    last = get(client, "/pois", lat=50.0021, lon=8, cursor=first["next_cursor"])
    assert ids(first) + ids(last) == ["p2", "p3", "p1", "p0", "nowhere"]
    assert [item["distance_km"] for item in last["items"]] == [0.122, 0.234, None]


def test_categories_are_counted_whatever_their_case(client):
    names = ["Bar", "Park", "PARK", "Park", "Home", None]
    post(client, "/pois", [place(number, category=name) for number, name in enumerate(names)])
    assert get(client, "/categories")["items"] == [
        {"category": "Park", "places": 3, "group": "outdoors", "treatment": "discover"},
        {"category": "Bar", "places": 1, "group": "nightlife", "treatment": "discover"},
    ]


def test_a_position_of_0_0_is_unknown(client):
    assert client.put("/pois/p", json={"lat": 0, "lon": 0}).json()["lat"] is None
    assert client.patch("/pois/p", json={"lat": 0, "lon": 1}).json()["lat"] == 0
    assert client.patch("/pois/p", json={"lat": 0, "lon": 0}).json()["lat"] is None
