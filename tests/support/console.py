"""What a person does in the console."""

import json
import os
import subprocess
from itertools import count

from playwright.sync_api import expect

from tests.support.processes import ROOT
from tests.support.programs import eventually, require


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


def add_filter(page, text):
    expect(page.locator("#place-count")).to_contain_text("public place")
    page.get_by_label("Add a category").press_sequentially(text)
    page.keyboard.press("Enter")


def follows(page, locator):
    """Waits for something to appear by itself, but skips the waits between polls."""

    # A jump also brings time-outs nearer, so a loaded machine gets ever longer between jumps.
    pauses = count(50, 50)

    def appeared():
        page.clock.fast_forward(5000)
        page.wait_for_timeout(next(pauses))
        return locator.is_visible()

    eventually(appeared)


def paste(command, folder=None, typed=""):
    """Runs a command in a shell that knows nothing of the service, and returns its output."""
    require("curl")
    clean = {"PATH": os.defpath, "PYTHONPATH": str(ROOT / "src")}
    options = {"env": clean, "cwd": folder, "input": typed, "text": True, "timeout": 120}
    result = subprocess.run(["sh", "-c", command], capture_output=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def paste_curl(box, **options):
    return json.loads(paste(box.locator("pre").last.text_content(), **options))


def ids(response):
    return [item["poi_id"] for item in response.raise_for_status().json()["items"]]
