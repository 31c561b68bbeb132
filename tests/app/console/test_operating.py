"""Signing in, care for real users, and the views of the catalogue, models and totals."""

import pytest
from playwright.sync_api import expect

from tests.support.console import (
    button,
    choose_user,
    follows,
    ids,
    listed,
    paste,
    paste_curl,
    sign_in,
)
from tests.support.programs import eventually, frozen
from tests.support.town import publish, served_version, write_town
from wherenext.app.jobs.queue import claim_new


def test_it_asks_for_the_admin_key_and_keeps_it_out_of_addresses(page, real):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    for wrong_key, last_error in [("nope", "The key is wrong"), ("k", "needs the admin key")]:
        sign_in(page, real.url, wrong_key)
        expect(page.get_by_role("alert")).to_contain_text(last_error)
        expect(page.get_by_role("alert")).not_to_contain_text("`")
    assert ["401" in page.errors.pop(0), "403" in page.errors.pop(0)] == [True, True]

    sign_in(page, f"{real.url}/#explore?user=user2")
    listed(page)
    page.reload()
    listed(page)
    assert all(url.startswith(real.url) and "the-admin-key" not in url for url in addresses)
    assert "the-admin-key" not in page.url + page.content()
    assert paste_curl(page.locator("#request"), typed="k\n")["items"]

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
    row.get_by_text(action).click()
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.go_forward()
    listed(page)
    assert stored() == before

    row.hover()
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

    button(page, served_version(demo.client)).click()
    button(page, "Roll back").click()
    button(page, "Serve and pin").click()
    expect(page.locator("#version")).to_contain_text("Pinned")
    assert served_version(demo.client) == demo.first_version
    button(page, "Unpin").click()
    expect(page.locator("#version")).not_to_contain_text("Pinned")


def test_a_rejected_model_shows_the_gates_reason_and_its_intervals(page, real):
    recalls = {"recall_at_20": 0.05, "popularity_recall_at_20": 0.1, "ratio_to_popularity": 0.5}
    recalls |= {"recall_at_20_interval": [0.04, 0.06], "compared_users": 400}
    recalls |= {"ratio_to_active": 0.7, "ratio_to_active_interval": [0.6, 0.8]}
    version = publish(real.settings, real.database, held_out_users=500, **recalls)
    sign_in(page, f"{real.url}/#models")
    expect(page.get_by_text("Rejected by the quality gate")).to_be_visible()
    button(page, version).click()
    expect(page.locator("#version")).to_contain_text("0.50 times that of popularity")
    expect(page.locator("#version")).to_contain_text("400 users: 0.70× 0.60× to 0.80×")
    expect(page.locator("#version .bars")).to_have_text("Model0.050 0.040 to 0.060Popularity0.100")


def test_jobs_and_pins_show_as_they_stand_now(page, real):
    real.client.post(f"/admin/models/{real.first_version}/activate").raise_for_status()
    page.set_viewport_size({"width": 390, "height": 800})
    sign_in(page, f"{real.url}/#models")
    button(page, real.first_version).focus()
    newest = publish(real.settings, real.database)
    follows(page, page.get_by_text(f"not serving: {real.first_version} is pinned"))
    expect(button(page, real.first_version)).to_be_focused()
    unpin = button(page, "Unpin").bounding_box()
    assert unpin["x"] + unpin["width"] < 360

    button(page, "Serve").click()
    button(page, "Serve it").click()
    expect(page.locator("#last-job")).to_contain_text("Its model is serving.")
    assert real.client.get("/admin/models").json()["pinned"] is False
    assert served_version(real.client) == newest

    assert claim_new(real.database, 600)
    real.client.post("/admin/retrain").raise_for_status()
    follows(page, page.get_by_text("Queued behind the running job"))
    for left in (1, 0):
        page.locator(".job button").last.click()
        expect(page.locator(".job")).to_have_count(left)
    expect(page.locator("#last-job .badge")).to_have_text("Cancelled")


def test_the_catalogue_shows_how_categories_are_understood(page, real):
    real.client.put("/pois/odd", json={"name": "Odd One", "category": "Zork's"}).raise_for_status()
    sign_in(page, f"{real.url}/#catalogue")
    page.get_by_label("Treatment").select_option("private")
    expect(page.locator("tbody tr")).to_contain_text(["homePrivate"])
    page.get_by_label("Treatment").select_option("unknown")
    page.get_by_label("Find a category").press_sequentially("zork")
    page.get_by_role("link", name="Zork's").click()
    page.get_by_label("Group", exact=True).select_option("cafe")
    setting = page.get_by_text("export WHERENEXT").text_content()
    assert paste(f"{setting}; printenv WHERENEXT_CATEGORY_GROUPS") == '{"Zork\'s":"cafe"}\n'
    assert paste_curl(page.locator("#catalogue"), typed="k\n")["poi_id"] == "odd"
    page.get_by_role("link", name="Odd One").click()
    expect(page.locator("#card")).to_contain_text("Listed")


def test_the_overview_shows_totals_days_and_rates(page, real):
    assert ids(real.client.get("/users/user1/recommendations"))
    sign_in(page, f"{real.url}/#overview")
    totals = real.client.get("/admin/overview").json()
    expect(page.locator(".figures")).to_contain_text(f"{totals['checkins']:,}by 60 users")
    expect(page.get_by_role("img", name="Check-ins per day")).to_be_visible()
    expect(page.get_by_role("heading", name="Click and visit rates")).to_be_visible()
    page.get_by_label("Range").select_option("30 days")
    expect(page.locator(".chart rect")).to_have_count(30)

    with frozen(real.process.pid):
        follows(page, page.locator("#outage", has_text="did not answer"))
    real.client.post("/checkins", json={"user_id": "newcomer", "poi_id": "p5"})
    follows(page, page.get_by_text("by 61 users"))
    follows(page, page.locator("body:has(#outage[hidden])"))


def test_an_empty_service_is_loaded_by_the_printed_commands(
    page, wherenext, backend, tmp_path, request
):
    # With PostgreSQL the command asks for the key, and with the default database it reads it.
    key = "k" if backend == "postgresql" else None
    server = wherenext.serve(
        "--no-retrain",
        admin_key="the-admin-key",
        api_key=key,
        redis_url=request.getfixturevalue("redis_url") if backend == "postgresql" else None,
        tile_url="http://{s}.tiles.localhost/{z}/{x}/{y}.svg",
        tile_attribution="<b>Our maps</b>",
    )
    tile = {"content_type": "image/svg+xml", "body": "<svg xmlns='http://www.w3.org/2000/svg'/>"}
    page.route("http://*.tiles.localhost/**", lambda route: route.fulfill(**tile))
    sign_in(page, server.url)
    expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
    expect(page.get_by_text("<b>Our maps</b>")).to_be_visible()
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_text("No model yet")).to_be_visible()
    page.go_back()

    page.get_by_role("link", name="See how to load your data").click()
    importing = page.get_by_text("import checkins.csv").text_content()
    checking_in = page.get_by_text("/checkins'").text_content()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    write_town(elsewhere)
    paste(importing, elsewhere)
    assert '"stored":1' in paste(checking_in, elsewhere, typed="k\n")
    follows(page, page.get_by_text("by 61 users"))
