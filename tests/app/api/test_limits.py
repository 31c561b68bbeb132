"""Inputs that are large in every way, and one user who is."""

import json
import re
import time

import pytest
from sqlalchemy import text

from tests.support.api import START, add_places, get, history, post, problem, visit
from wherenext.app.fields import MAX_BATCH

MANY = 2 * MAX_BATCH
CROWD = 100_000


def bodies_of(document):
    """Each operation that takes a body, with the names of its fields."""
    for template, operations in document["paths"].items():
        for method, operation in operations.items():
            if body := operation.get("requestBody"):
                model = re.search(r"schemas/(\w+)", json.dumps(body))[1]
                fields = document["components"]["schemas"][model]["properties"]
                yield method, re.sub(r"{\w+}", "p0", template), fields


@pytest.mark.backend("sqlite")
def test_no_body_makes_more_than_a_few_thousand_errors(client):
    """Errors are what costs: a kilobyte and over 10 µs each."""
    add_places(client, 1)
    unknown = {f"x{n}": 0 for n in range(MANY)}
    for method, path, fields in bodies_of(client.get("/openapi.json").json()):
        lists = [name for name, schema in fields.items() if '"array"' in json.dumps(schema)]
        for body in (
            unknown,
            [unknown],
            [[]] * MANY,
            [dict.fromkeys("abcdefghij", 0)] * MAX_BATCH,
            *({name: [[]] * MANY} for name in lists),
        ):
            response = client.request(method, path, json=body)
            assert problem(response)[0] == 422
            more = re.search(r"and (\d+) more$", response.json()["detail"])
            assert not more or int(more[1]) < MAX_BATCH, (path, response.text)


@pytest.mark.backend("sqlite")
def test_the_longest_lists_are_taken(client):
    many = [f"p{n}" for n in range(MAX_BATCH)]
    details = {"tags": ["a", "b"], "categories": ["Bar"], "attributes": {"sizes": [[]] * 300}}
    assert post(client, "/pois", [{"poi_id": id, **details} for id in many])["created"] == MAX_BATCH
    post(client, "/recommendations", dict.fromkeys(["visited", "poi_ids", "exclude"], many))


def test_one_long_history_does_not_slow_checkins_or_the_overview(client, database):
    def fastest(work):
        seconds = []
        for _ in range(5):
            started = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - started)
        return min(seconds)

    add_places(client, 12)
    for user in ("large", "small"):
        visit(client, user, "p0")
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {CROWD})"
    rows = f"{numbers} SELECT 0, 0, {(START + 10**9) * 10**6} + i FROM n"
    with database.transaction() as connection:
        connection.execute(text(f"INSERT INTO checkins (user_key, poi_key, time) {rows}"))
    assert len(history(client, "large")) == 100

    small = fastest(lambda: visit(client, "small", "p0"))
    assert fastest(lambda: visit(client, "large", "p0")) < 3 * small + 0.03
    before = fastest(lambda: get(client, "/admin/overview"))
    with database.transaction() as connection:
        lists = f"{numbers} SELECT 'r', {(START + 10**9) * 10**6}, 0, 'popular', ',3,4,' FROM n"
        columns = "request_id, time, user_key, strategy, pois"
        connection.execute(text(f"INSERT INTO served_lists ({columns}) {lists} LIMIT 800"))
    assert fastest(lambda: get(client, "/admin/overview")) < 3 * before + 0.5
