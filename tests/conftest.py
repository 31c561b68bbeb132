"""Fixtures for all tests.

Whatever uses `settings` runs on SQLite and on PostgreSQL, unless it is marked
`@pytest.mark.backend("sqlite")` or `@pytest.mark.backend("postgresql")`.
"""

import os
from contextlib import closing

import pytest
import redis
from starlette.testclient import TestClient

from tests.support.backends import PostgreSQL, Redis
from tests.support.processes import Wherenext
from wherenext.app.database.engine import Database
from wherenext.app.settings import Settings, forget_environment

API_KEY = "api-key-of-the-tests"
ADMIN_KEY = "admin-key-of-the-tests"


def pytest_configure(config):
    config.addinivalue_line("markers", "backend(name): run on this database only")
    forget_environment("AWS_")


def pytest_xdist_auto_num_workers(config):
    """The whole suite runs in parallel, and tests that are named run in this process."""
    return 0 if config.args_source == pytest.Config.ArgsSource.ARGS else min(4, os.cpu_count())


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("backend")
        metafunc.parametrize("backend", only.args if only else ["sqlite", "postgresql"])


@pytest.fixture(scope="session")
def postgresql():
    with closing(PostgreSQL()) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    server = Redis()
    yield server
    server.stop()


@pytest.fixture
def redis_url(redis_server):
    with redis.Redis.from_url(redis_server.url) as connection:
        connection.flushall()
    return redis_server.url


@pytest.fixture
def settings(backend, tmp_path, request):
    """An empty service. Override the fixture and use `model_copy(update=...)` to change it."""
    server = request.getfixturevalue("postgresql") if backend == "postgresql" else None
    url = server and server.new_database()
    yield Settings(
        data_dir=tmp_path / "data",
        database_url=url,
        api_key=API_KEY,
        admin_key=ADMIN_KEY,
        training_niceness=0,
    )
    if server:
        server.drop_database(url)


@pytest.fixture
def database(settings):
    with closing(Database.open(settings)) as database:
        yield database


@pytest.fixture
def open_client():
    """`with open_client(settings) as client`, for other settings or a second replica."""
    from wherenext.app.api.app import create_app

    def open_client(settings):
        return TestClient(create_app(settings), headers={"Authorization": f"Bearer {ADMIN_KEY}"})

    return open_client


@pytest.fixture
def client(settings, open_client):
    """The whole application in this process, without the worker. It sends the admin key."""
    with open_client(settings) as client:
        yield client


@pytest.fixture
def wherenext(settings, tmp_path):
    """Real processes: `wherenext.run("train")`, `wherenext.serve("--no-retrain").client`."""
    with closing(Wherenext(settings, tmp_path)) as commands:
        yield commands


@pytest.fixture
def town(database, tmp_path):
    """Fills the database with users `user1`... and places `p1`..."""
    from tests.support.town import load_town

    load_town(database, tmp_path)
