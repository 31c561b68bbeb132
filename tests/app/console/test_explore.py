import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.console import button, choose_user, ids, listed
from tests.support.programs import require


@pytest.fixture
def page(page, demo):
    page.goto(demo.url)
    choose_user(page, "user7")
    return page


def run_shown_command(page):
    require("curl")
    command = page.locator("#request pre").text_content()
    output = subprocess.run(["sh", "-c", f"{command} --noproxy '*'"], capture_output=True).stdout
    return json.loads(output)["items"]


def assert_shows_what_curl_gets(page):
    shown, items = listed(page), run_shown_command(page)
    assert shown == [item["poi_id"] for item in items] != []
    expect(page.locator("#map .number")).to_have_count(len(items))
    return items


def test_the_map_and_list_show_a_users_history_and_why_each_place_is_there(page, demo):
    history = demo.client.get("/users/user7/checkins?limit=5000")
    items = assert_shows_what_curl_gets(page)
    expect(page.locator("#map .visit")).to_have_count(len(set(ids(history))))

    index, item = next((i, item) for i, item in enumerate(items) if item["reason"]["poi_id"])
    cause = demo.client.get(f"/pois/{item['reason']['poi_id']}").json()
    row = page.locator(".item").nth(index)
    row.hover()
    expect(row).to_contain_text(item["reason"]["text"])
    expect(page.locator("#map .lit")).to_have_text(str(index + 1))
    expect(page.locator("#map .cause")).to_have_count(1)
    expect(page.locator(".leaflet-tooltip").last).to_contain_text(cause["name"])

    button(page, "Random user").click()
    expect(page.locator("#summary h2")).not_to_have_text("For user7")


def test_the_pin_radius_and_categories_narrow_the_list(page):
    page.get_by_label("Radius").select_option("3")
    page.get_by_label("Add a category").select_option("Bakery")
    before = assert_shows_what_curl_gets(page)
    assert all(item["category"] == "Bakery" and item["distance_km"] <= 3 for item in before)
    expect(page.locator(".facts").first).to_have_text(re.compile(r"Bakery · [\d.]+ k?m"))

    page.locator(".here").hover()
    page.mouse.down()
    page.mouse.move(600, 300, steps=3)
    with page.expect_response("**/recommendations?*"):
        page.mouse.up()
    assert assert_shows_what_curl_gets(page) != before

    button(page, "Remove Bakery").click()
    assert {item["category"] for item in assert_shows_what_curl_gets(page)} != {"Bakery"}


def test_next_place_a_tour_and_similar_places(page):
    button(page, "Next place").click()
    page.get_by_label("At (UTC)").fill("2025-06-02T12:30")
    expect(page.locator("#request")).to_contain_text("/next?k=10&at=2025-06-02T12%3A30")
    assert_shows_what_curl_gets(page)

    button(page, "Tour").click()
    stops = assert_shows_what_curl_gets(page)
    assert "leg_km" in stops[0]
    expect(page.locator("#map .route")).to_have_count(1)

    page.locator("#map .number").last.click()
    expect(page.locator("#summary h2")).to_have_text(f"Like {stops[-1]['name']}")
    assert stops[-1]["poi_id"] not in [item["poi_id"] for item in assert_shows_what_curl_gets(page)]
    button(page, "Back").click()
    expect(page.locator("#summary h2")).to_have_text("A walk for user7")


@pytest.mark.parametrize("action", ["Check in", "Dismiss"])
def test_a_change_shows_at_once_and_can_be_undone(page, demo, action):
    top = listed(page)[0]
    row = page.locator(f'.item[data-poi="{top}"]')
    row.hover()
    row.get_by_text(action).click()
    expect(row).to_have_count(0)
    assert top not in ids(demo.client.get("/users/user7/recommendations"))

    button(page, "Undo").click()
    expect(row).to_have_count(1)


def test_a_visitor_clicks_three_places_and_gets_their_own_list(page, demo):
    stored = demo.client.get("/admin/overview").json()["checkins"]
    button(page, "Start as a new visitor").click()
    popular = listed(page)
    expect(page.locator("#summary")).to_contain_text("Popular places")

    for _ in range(3):
        page.locator("#map .number").first.click()
        listed(page)

    expect(page.locator("#summary")).to_contain_text("From your 3 places")
    expect(page.locator("#summary")).to_contain_text("Personalized")
    assert [item["poi_id"] for item in assert_shows_what_curl_gets(page)] != popular
    assert demo.client.get("/admin/overview").json()["checkins"] == stored


def test_any_dot_on_the_map_can_be_clicked(page):
    listed(page)
    box = page.locator("#map").bounding_box()
    for step in range(400):
        page.mouse.move(box["x"] + 60 + step % 20 * 33, box["y"] + 120 + step // 20 * 33)
        if page.locator("#map.pointing").count():
            break
    label = page.locator(".leaflet-tooltip").last.text_content()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#summary h2")).to_contain_text("Like ")
    assert label.startswith(page.locator("#summary h2").text_content().removeprefix("Like "))


def test_it_works_by_keyboard(page):
    def tab_to(selector):
        while not page.locator(selector).first.evaluate("e => e === document.activeElement"):
            page.keyboard.press("Tab")

    tab_to("#here")
    page.keyboard.press("Enter")
    listed(page)
    tab_to(".item .name")
    expect(page.locator("#map .lit")).to_have_text("1")

    tab_to("#search")
    page.keyboard.type("coffee")
    expect(page.locator("#found button").first).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#summary h2")).to_have_text(re.compile("Like .* Coffee"))

    request = page.locator("#request pre").text_content()
    tab_to(".here")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#request pre")).not_to_have_text(request)


def test_every_view_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    for view, content in [("Explore", ".item"), ("Models", "#version"), ("Overview", ".figures")]:
        page.get_by_role("link", name=view).click()
        expect(page.locator(content).first).to_be_in_viewport()
        for part in ("html", "main", "#panel"):
            assert page.locator(part).evaluate("e => e.scrollWidth <= e.clientWidth")


def test_names_and_ids_stay_text(page, demo):
    name, awkward_id = "<img src=x onerror=alert(1)>", "a/b '$(echo)' #é"
    spot = demo.client.get("/pois/p5").json()
    place = {"name": name, "category": "<b>Odd</b>", "lat": spot["lat"], "lon": spot["lon"]}
    demo.client.post("/pois", json=place | {"poi_id": awkward_id}).raise_for_status()
    page.reload()
    choose_user(page, awkward_id)
    page.get_by_label("Add a category").select_option("<b>Odd</b>")
    assert [item["poi_id"] for item in assert_shows_what_curl_gets(page)] == [awkward_id]

    page.locator(".item").hover()
    expect(page.locator(".item .name")).to_have_text(name)
    expect(page.locator(".leaflet-tooltip").last).to_contain_text(name)
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_text("Check in").click()
    expect(page.get_by_text("No place fits")).to_be_visible()


def test_a_failed_request_can_be_tried_again(page):
    page.context.set_offline(True)
    button(page, "Next place").click()
    expect(page.locator("#results")).to_contain_text("The service cannot be reached.")
    page.context.set_offline(False)
    button(page, "Try again").click()
    assert len(listed(page)) == 10
    page.errors[:] = [error for error in page.errors if "INTERNET_DISCONNECTED" not in error]
