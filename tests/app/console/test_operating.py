"""Signing in, care for real users, and the views of models and totals."""

import pytest
from playwright.sync_api import expect

from tests.support.console import button, choose_user, ids, listed, sign_in
from tests.support.programs import eventually
from tests.support.town import publish, served_version


def test_it_asks_for_the_admin_key_and_keeps_it_out_of_addresses(page, real):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    for wrong_key, last_error in [("nope", "The key is wrong"), ("k", "needs the admin key")]:
        sign_in(page, real.url, wrong_key)
        expect(page.get_by_role("alert")).to_contain_text(last_error)
    assert ["401" in page.errors.pop(0), "403" in page.errors.pop(0)] == [True, True]

    sign_in(page, real.url)
    listed(page)
    page.reload()
    listed(page)
    assert all(url.startswith(real.url) and "the-admin-key" not in url for url in addresses)
    assert "the-admin-key" not in page.url + page.content()

    with page.expect_event("load"):
        button(page, "Sign out").click()
    expect(page.get_by_label("Admin key")).to_be_visible()
    expect(page.locator(".item")).to_have_count(0)


@pytest.mark.parametrize("action", ["Check in", "Dismiss"])
def test_a_real_user_changes_only_after_a_confirmation(page, real, action):
    def stored():
        user = real.client.get("/users/user3/export").json()
        return len(user["checkins"]) + len(user["feedback"])

    before = stored()
    sign_in(page, real.url)
    choose_user(page, "user3")
    page.locator(".item .name").first.click()
    button(page, "Back").click()
    row = page.locator(f'.item[data-poi="{listed(page)[0]}"]')

    row.hover()
    row.get_by_text(action).click()
    expect(page.get_by_role("dialog")).to_contain_text("user3")
    page.keyboard.press("Enter")  # The default is to cancel.
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert stored() == before

    row.get_by_text(action).click()
    page.get_by_role("button", name="Store the").click()
    expect(row).to_have_count(0)
    assert stored() == before + 1

    # Lists are recorded in order, so once this one is, the console's would be too.
    later = real.client.get("/users/user4/next").json()["request_id"]
    eventually(lambda: later in real.client.get("/users/user4/export").text)
    assert real.client.get("/users/user3/export").json()["served_lists"] == []


def test_retrain_with_progress_then_roll_back(page, demo):
    page.goto(f"{demo.url}/#models")
    button(page, "Retrain now").click()
    expect(page.get_by_role("progressbar", name="Training")).to_be_visible()
    expect(button(page, "Retrain now")).to_be_disabled()
    expect(page.get_by_role("img", name="Training loss")).to_be_visible(timeout=240_000)
    assert served_version(demo.client) != demo.first_version
    expect(page.locator("#version")).to_contain_text(served_version(demo.client))

    button(page, "Roll back").click()
    button(page, "Serve and pin").click()
    expect(page.locator("#version")).to_contain_text("Pinned")
    assert served_version(demo.client) == demo.first_version
    button(page, "Unpin").click()
    expect(page.locator("#version")).not_to_contain_text("Pinned")


def test_a_rejected_model_shows_the_gates_reason(page, real):
    recalls = {"recall_at_20": 0.05, "popularity_recall_at_20": 0.1, "ratio_to_popularity": 0.5}
    version = publish(real.settings, real.database, held_out_users=500, **recalls)
    sign_in(page, f"{real.url}/#models")
    expect(page.get_by_text("Rejected by the quality gate")).to_be_visible()
    button(page, version).click()
    expect(page.locator("#version")).to_contain_text("0.50 times that of popularity")
    expect(page.locator("#version .bars")).to_have_text("Model0.050Popularity0.100")


def test_the_overview_shows_totals_days_and_rates(page, real):
    assert ids(real.client.get("/users/user1/recommendations"))
    sign_in(page, f"{real.url}/#overview")
    totals = real.client.get("/admin/overview").json()
    expect(page.locator(".figures")).to_contain_text(f"{totals['checkins']:,}by 60 users")
    expect(page.get_by_role("img", name="Check-ins per day")).to_be_visible()
    expect(page.get_by_role("heading", name="Click and visit rates")).to_be_visible()


@pytest.mark.backend("sqlite")
def test_an_empty_service_shows_how_to_load_data_and_tiles_are_a_setting(page, wherenext):
    server = wherenext.serve(
        "--no-retrain",
        admin_key="the-admin-key",
        tile_url="http://{s}.tiles.localhost/{z}/{x}/{y}.svg",
        tile_attribution="<b>Our maps</b>",
    )
    tile = {"content_type": "image/svg+xml", "body": "<svg xmlns='http://www.w3.org/2000/svg'/>"}
    page.route("http://*.tiles.localhost/**", lambda route: route.fulfill(**tile))
    sign_in(page, server.url)
    expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
    expect(page.get_by_text("<b>Our maps</b>")).to_be_visible()

    page.get_by_role("link", name="See how to load your data").click()
    expect(page.get_by_text("wherenext import")).to_be_visible()
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_text("No model yet")).to_be_visible()
