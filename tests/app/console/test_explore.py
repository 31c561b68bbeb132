import re
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.console import (
    add_filter,
    button,
    choose_user,
    follows,
    ids,
    listed,
    paste_curl,
)


@pytest.fixture
def page(page, demo):
    page.goto(f"{demo.url}/#explore?user=user7")
    listed(page)
    return page


def title(page):
    return page.locator("#summary h2")


def asked(page):
    """The query of the request on show."""
    listed(page)
    return parse_qs(urlsplit(page.locator("#request pre").text_content().split("'")[1]).query)


def row_of(page, poi_id):
    return page.locator(f'.item[data-poi="{poi_id}"]').first


def stop_polls(page):
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))
    page.reload()
    listed(page)


def stored(demo):
    user = demo.client.get("/users/user7/export").json()
    return len(user["checkins"]) + sum(item["kind"] != "click" for item in user["feedback"])


def assert_shows_what_curl_gets(page):
    shown, items = listed(page), paste_curl(page.locator("#request"))["items"]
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


def test_the_address_holds_the_view(page):
    choose_user(page, "user8")
    button(page, "Next place").click()
    page.get_by_label("Price").select_option("2")
    before = listed(page)
    page.reload()
    assert listed(page) == before
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Explore").click()
    expect(title(page)).to_have_text("Next for user8")
    for _ in range(5):
        page.go_back()
    expect(title(page)).to_have_text("For user7")
    expect(page.get_by_label("User id")).to_have_value("user7")

    page.get_by_label("User id").fill("user9 ")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("user=user9$"))


def test_the_pin_starts_where_the_user_goes_hides_nothing_and_moves(page, demo):
    page.get_by_label("Radius").select_option("10")
    page.get_by_label("Day", exact=True).select_option("Saturday")
    add_filter(page, "Coffee")
    expect(page.locator("#chips button")).to_have_text(["Coffee Shop ×"])
    before = assert_shows_what_curl_gets(page)
    assert all(item["category"] == "Coffee Shop" and item["distance_km"] <= 10 for item in before)
    visits = demo.client.get("/users/user7/checkins?limit=5000").json()["items"]
    assert float(asked(page)["lat"][0]) in [visit["lat"] for visit in visits]

    button(page, "Remove Coffee Shop").click()
    button(page, "Next place").click()
    start = asked(page)["lat"]
    for number in page.locator("#map .number").all():
        number.click(trial=True)

    page.locator(".here").hover()
    page.mouse.down()
    page.mouse.move(600, 300, steps=3)
    page.mouse.up()
    dragged = asked(page)["lat"]
    page.locator("#map").click(position={"x": 30, "y": 400})
    expect(page.locator("#request")).not_to_contain_text(dragged[0])
    assert start != dragged != asked(page)["lat"]


def test_the_day_hour_group_tag_and_price_reach_the_request(page):
    page.get_by_label("Day", exact=True).select_option("Saturday")
    page.get_by_label("Hour", exact=True).fill("8")
    morning = listed(page)
    page.get_by_label("Hour", exact=True).fill("23")
    assert [item["poi_id"] for item in assert_shows_what_curl_gets(page)] != morning
    at = datetime.fromisoformat(asked(page)["at"][0])
    assert f"{at:%A %H:%M %z}" == "Saturday 23:00 -0100"  # the town lies in the Atlantic

    button(page, "Open then").click()
    page.get_by_label("Price").select_option("3")
    for name in ("nightlife", "terrace"):
        add_filter(page, name)
        expect(button(page, f"Remove {name}")).to_be_visible()
    for item in assert_shows_what_curl_gets(page):
        assert (item["group"], "terrace" in item["tags"]) == ("nightlife", True)
    assert asked(page).items() >= {"include_closed": ["true"], "max_price": ["3"]}.items()


def test_a_tour_and_similar_places(page):
    # First, so that neither the walk nor the map's view depends on when the test runs.
    page.get_by_label("Day", exact=True).select_option("Saturday")
    page.get_by_label("Hour", exact=True).fill("14")
    listed(page)
    button(page, "Tour").click()
    page.get_by_label("Walk, km").fill("4.2")
    page.keyboard.press("Enter")
    assert asked(page)["max_km"] == ["4.2"]
    stops = assert_shows_what_curl_gets(page)
    expect(page.locator("#map .route")).to_have_count(1)

    page.locator("#map .number").last.click()
    expect(title(page)).to_have_text(stops[-1]["name"])
    expect(page.locator("#card")).to_contain_text(f"Group{stops[-1]['group']}")
    similar = row_of(page, assert_shows_what_curl_gets(page)[0]["poi_id"])
    similar.hover()
    similar.get_by_text("Dismiss").click()
    expect(similar).to_have_count(0)
    expect(title(page)).to_have_text(stops[-1]["name"])
    button(page, "Undo").click()
    expect(similar).to_have_count(1)

    button(page, "Back").click()
    expect(title(page)).to_have_text("A walk for user7")
    button(page, "Recommended").click()
    expect(page.locator(".here")).to_have_count(0)


@pytest.mark.parametrize(("action", "undo"), [("Check in", "Remove"), ("Dismiss", "Undo")])
def test_a_double_click_writes_once_and_the_history_undoes_it(page, demo, action, undo):
    before, top = stored(demo), listed(page)[0]
    row = row_of(page, top)
    row.hover()
    row.get_by_text(action).click()
    expect(row).to_have_count(0)
    listed(page)
    # The second click, which finds the next row's button in the same spot.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    button(page, "History").click()
    expect(title(page)).to_have_text("History of user7")
    assert stored(demo) == before + 1
    row.hover()
    row.get_by_text(undo).click()
    expect(page.locator("#toast")).to_contain_text(re.compile("Removed|No longer"))
    assert stored(demo) == before


def test_a_check_in_whose_answer_was_lost_is_stored_once(page, demo):
    stop_polls(page)
    before, row = stored(demo), row_of(page, listed(page)[0])
    page.route("**/checkins", lambda route: (route.fetch(), route.abort()), times=1)
    row.hover()
    row.get_by_text("Check in").click()
    expect(page.locator("#toast")).to_contain_text("cannot be reached")
    row.get_by_text("Check in").click()
    expect(row).to_have_count(0)
    assert stored(demo) == before + 1
    assert "ERR_FAILED" in page.errors.pop()


def test_a_removed_check_in_comes_back_with_its_rating(page, demo):
    demo.client.post("/checkins", json={"user_id": "rater", "poi_id": "p5", "rating": 4})
    history = demo.client.get("/users/rater/checkins").json()
    page.goto(f"{demo.url}/#explore?user=rater&mode=history")
    page.get_by_text("★ 4").hover()
    page.get_by_text("Remove").click()
    expect(page.locator(".item")).to_have_count(0)
    button(page, "Undo").click()
    expect(page.get_by_text("★ 4")).to_be_visible()
    assert demo.client.get("/users/rater/checkins").json() == history


def test_a_list_that_is_being_replaced_takes_no_clicks(page, demo):
    before, held = stored(demo), []
    page.locator(".item").first.hover()
    page.locator(".item").first.get_by_text("Check in").hover()
    page.route("**/users/user8/recommendations*", lambda route: held.append(route))
    with page.expect_request("**/users/user8/recommendations*"):
        page.get_by_label("User id").fill("user8")
        page.keyboard.press("Enter")
    page.mouse.down()
    page.mouse.up()
    held[0].continue_()
    expect(title(page)).to_have_text("For user8")
    expect(page.locator("#toast")).to_be_empty()
    assert stored(demo) == before


def test_a_card_says_why_a_place_is_not_listed_and_corrects_it(page, demo):
    demo.client.post("/checkins", json={"user_id": "u", "poi_id": "new", "lat": 46, "lon": -8})
    page.goto(f"{demo.url}/#explore?user=u&place=new")
    expect(page.locator("#card")).to_contain_text("Held back It could be a home")
    button(page, "Make public").click()
    expect(page.locator("#card")).to_contain_text("Unlisted: nameless")
    button(page, "Undo").click()
    expect(page.locator("#card")).to_contain_text("Held back")


def test_a_visitor_clicks_three_places_and_gets_their_own_list(page, demo):
    checkins = demo.client.get("/admin/overview").json()["checkins"]
    button(page, "Start as a new visitor").click()
    popular = listed(page)
    expect(page.locator("#summary")).to_contain_text("Popular places")

    for picks in range(1, 4):
        page.locator("#map .number").first.click()
        expect(page.locator("#map .visit")).to_have_count(picks)
    page.reload()

    expect(page.locator("#summary")).to_contain_text("From your 3 places")
    expect(page.locator("#summary")).to_contain_text("Personalized")
    assert [item["poi_id"] for item in assert_shows_what_curl_gets(page)] != popular
    assert demo.client.get("/admin/overview").json()["checkins"] == checkins

    button(page, "History").click()
    expect(page.locator(".item")).to_have_count(3)
    page.locator(".item").first.hover()
    page.get_by_text("Remove", exact=True).first.click()
    expect(page.locator(".item")).to_have_count(2)


def test_a_click_on_a_dot_opens_it_and_a_double_click_only_zooms(page):
    expect(page.locator("#place-count")).to_contain_text("public place")
    page.locator("#map .visit").first.hover(force=True)
    page.locator("#map .visit").first.dblclick(force=True)
    page.clock.fast_forward(1000)
    assert "place=" not in page.url
    expect(page.locator(".leaflet-zoom-anim")).to_have_count(0)

    box = page.locator("#map").bounding_box()
    for step in range(400):
        page.mouse.move(box["x"] + 60 + step % 20 * 33, box["y"] + 120 + step // 20 * 33)
        if page.locator("#map.pointing").count():
            break
    label = page.locator(".leaflet-tooltip").last.text_content()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#card")).to_be_visible()
    assert label.startswith(title(page).text_content())
    page.errors[:] = [error for error in page.errors if "404" not in error]


def test_search_is_a_combo_box(page, demo):
    found = demo.client.get("/pois?q=coffee&limit=8").json()["items"]
    search, options = page.get_by_label("Find a place"), page.locator("#find [role=option]")
    search.fill("bakery")
    expect(options.first).to_be_visible()
    search.fill(found[0]["name"])
    search.press("Enter")
    expect(title(page)).to_have_text(found[0]["name"])

    search.fill("cafe")
    expect(options.first).to_contain_text(re.compile(r"Café.* visitors? · .*m away"))
    second = options.nth(1).inner_text().splitlines()[0]
    for key in ("ArrowDown", "ArrowDown"):
        search.press(key)
    expect(options.nth(1)).to_have_attribute("aria-selected", "true")
    search.press("Enter")
    expect(title(page)).to_have_text(second)
    expect(search).to_have_attribute("aria-expanded", "false")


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
    page.keyboard.press("Enter")
    expect(page.locator("#summary h2")).to_have_text(re.compile("Coffee"))

    request = page.locator("#request pre").text_content()
    tab_to(".here")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#request pre")).not_to_have_text(request)


@pytest.mark.parametrize("size", [{"width": 320, "height": 640}, {"width": 844, "height": 390}])
def test_every_view_fits_a_phone(page, size):
    page.set_viewport_size(size)
    page.locator(".item .name").last.click()
    expect(button(page, "Back")).to_be_in_viewport()
    expect(page.locator("#card .badge")).to_be_in_viewport()
    views = {"Catalogue": ".figures", "Models": "#version", "Overview": ".figures"}
    for view, content in {"Explore": "#card", **views}.items():
        page.get_by_role("link", name=view).click()
        expect(page.locator(f"#{view.lower()} {content}")).to_be_in_viewport()
        for part in ("html", "nav", "main", "#panel"):
            assert page.locator(part).evaluate("e => e.scrollWidth <= e.clientWidth")


def test_names_and_ids_stay_text(page, demo):
    name, awkward_id = "<img src=x onerror=alert(1)>", "a/b '$(echo)' #é"
    spot = demo.client.get("/pois/p5").json()
    place = {"name": name, "category": "<b>Odd</b>", "lat": spot["lat"], "lon": spot["lon"]}
    demo.client.post("/pois", json=place | {"poi_id": awkward_id}).raise_for_status()
    page.reload()
    choose_user(page, awkward_id)
    add_filter(page, "<b>Odd")
    expect(button(page, "Remove <b>Odd</b>")).to_be_visible()
    assert [item["poi_id"] for item in assert_shows_what_curl_gets(page)] == [awkward_id]

    page.locator(".item").hover()
    expect(page.locator(".item .name")).to_have_text(name)
    expect(page.locator(".leaflet-tooltip").last).to_contain_text(name)
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_text("Check in").click()
    expect(page.get_by_text("No place fits")).to_be_visible()


def test_failed_requests_can_be_tried_again_and_the_list_follows_the_service(page, demo):
    stop_polls(page)
    failing = re.compile(r"/(pois|users/user7/recommendations)\?")
    page.route(failing, lambda route: route.abort())
    page.reload()
    expect(page.locator("#results")).to_contain_text("The service cannot be reached.")
    expect(page.locator("#place-count")).to_contain_text("Places did not load")
    page.unroute(failing)
    page.locator("#place-count button").click()
    expect(page.locator("#place-count")).to_contain_text("public places")
    button(page, "Try again").click()
    page.clock.resume()
    assert len(listed(page)) == 10
    page.errors[:] = [error for error in page.errors if "ERR_FAILED" not in error]

    demo.client.post("/checkins", json={"user_id": "user7", "poi_id": "p5"})
    total = demo.client.get("/users/user7/checkins").json()["total"]
    follows(page, page.get_by_text(f"{total} check-ins at"))
