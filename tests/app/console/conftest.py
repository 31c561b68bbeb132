"""Chromium, and real servers with a small town in them."""

from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import Wherenext
from tests.support.programs import require
from tests.support.town import QUICK_TRAINING, load_town, publish
from wherenext.app.console.routes import new_demo_key
from wherenext.app.database.engine import Database
from wherenext.app.settings import Settings

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PATIENCE_MS = 30_000


@contextmanager
def town_server(folder, *arguments, **overrides):
    settings = Settings(data_dir=folder / "data", training_niceness=0, **overrides)
    with closing(Database.open(settings)) as database, closing(Wherenext(settings, folder)) as run:
        load_town(database, folder)
        first_version = publish(settings, database)
        server = run.serve(*arguments, training=QUICK_TRAINING)
        server.settings, server.database, server.first_version = settings, database, first_version
        yield server


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    """Set up as `wherenext demo` sets up its server."""
    folder = tmp_path_factory.mktemp("demo")
    with town_server(folder, demo=True, admin_key=new_demo_key()) as server:
        yield server


@pytest.fixture(scope="package")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    with town_server(folder, "--no-retrain", admin_key="the-admin-key", api_key="k") as server:
        yield server


# Playwright runs an event loop in this thread, which must be gone before other tests start theirs.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"), args=OFFLINE)


@pytest.fixture
def page(browser):
    """Fails the test on any error in the browser's console that is left in `page.errors`."""
    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        # So that a test can skip the wait between polls.
        page.clock.install()
        page.errors = errors = []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        yield page
        assert errors == []
