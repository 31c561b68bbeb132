"""What a person does in the console."""

from playwright.sync_api import expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def sign_in(page, url, key="the-admin-key"):
    page.goto(url)
    page.get_by_label("Admin key").fill(key)
    page.keyboard.press("Enter")


def choose_user(page, user_id):
    expect(page.locator("#summary")).to_be_visible()
    page.get_by_label("User id").fill(user_id)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=f"For {user_id}", exact=True)).to_be_visible()


def listed(page):
    """The ids in the list, once it has settled."""
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")
    return page.locator(".item").evaluate_all("rows => rows.map(row => row.dataset.poi)")


def ids(response):
    return [item["poi_id"] for item in response.raise_for_status().json()["items"]]
