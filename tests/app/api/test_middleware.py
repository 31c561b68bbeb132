import re
import time
from urllib.parse import quote

import pytest

from tests.conftest import API_KEY
from tests.support.programs import eventually
from wherenext.app.api.auth import required_role
from wherenext.app.console.routes import new_demo_key

pytestmark = pytest.mark.backend("sqlite")

LIST = "/users/u/recommendations"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def problem(response, status):
    assert response.status_code == status
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert document["status"] == status
    assert document["request_id"] == response.headers["x-request-id"]
    return document


def test_every_documented_route_asks_for_the_key_that_it_should(client):
    del client.headers["Authorization"]
    paths = client.get("/openapi.json").json()["paths"]
    assert {path for path in paths if not required_role(path)} == {"/healthz", "/readyz"}
    for template, operations in paths.items():
        path = re.sub(r"{\w+}", "x", template)
        for method, operation in operations.items():
            if not required_role(path):
                assert client.request(method, path).status_code == 200
                continue
            assert operation["security"] == [{"key": []}]
            assert list(operation["responses"]["401"]["content"]) == ["application/problem+json"]
            problem(client.request(method, path), 401)
            with_api_key = client.request(method, path, headers=bearer(API_KEY)).status_code
            assert with_api_key != 401
            assert (with_api_key == 403) == path.startswith(("/admin/", "/metrics"))


def test_wrong_and_empty_keys_are_refused_and_never_logged(settings, open_client, capsys):
    with open_client(settings) as client:
        for header in ("", "Bearer", "Bearer ", "Bearer mistyped", API_KEY, f"Basic {API_KEY}"):
            response = client.get(LIST, headers={"Authorization": header})
            problem(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"
        assert client.get(LIST, headers={"Authorization": f"bearer {API_KEY}"}).status_code == 200
    log = capsys.readouterr().err
    assert log.count('"status":401') == 6
    assert "mistyped" not in log and API_KEY not in log


def test_another_spelling_of_an_admin_path_still_needs_the_admin_key(client):
    for path in ("/%61dmin/models", "/%6Detrics", "/metrics%0A"):
        problem(client.get(path, headers=bearer(API_KEY)), 403)


def test_the_demo_opens_all_but_the_admin_routes(settings, open_client):
    with open_client(settings.model_copy(update={"demo": True})) as client:
        del client.headers["Authorization"]
        problem(client.get(LIST), 401)
    demo = settings.model_copy(update={"demo": True, "admin_key": new_demo_key()})
    with open_client(demo) as client:
        del client.headers["Authorization"]
        assert client.get(LIST).status_code == 200
        problem(client.post("/admin/retrain"), 401)
        problem(client.get("/metrics"), 401)


def test_ids_reach_routes_exactly_as_they_were_meant(client):
    for poi_id in ("a/b", "a/similar", "a%2Fb", "100%", "é ü+?#", "007"):
        path = f"/pois/{quote(poi_id, safe='')}"
        assert client.put(path, json={"name": "Pier"}).is_success
        assert client.get(path).json()["poi_id"] == poi_id
    assert "UTF-8" in problem(client.get("/pois/%FF"), 400)["detail"]


def test_errors_are_problem_documents_that_name_the_field(client):
    assert problem(client.get(f"{LIST}?k=0"), 422)["field"] == "k"
    assert problem(client.get("/admin/jobs?limit=x"), 422)["field"] == "limit"
    problem(client.get("/nowhere"), 404)
    wrong_method = client.post("/pois/p")
    problem(wrong_method, 405)
    assert wrong_method.headers["allow"] == "DELETE, GET, PATCH, PUT"
    json = {"Content-Type": "application/json"}
    for body in (b"{", b"[" * 100_000, b'{"\\ud800": NaN}', b"\xff"):
        for response in (
            client.post("/checkins", content=body, headers=json),
            client.put("/pois/p", content=body, headers=json),
        ):
            assert response.status_code in (400, 422)
            assert len(problem(response, response.status_code)["detail"]) < 500


def test_a_body_past_the_limit_is_refused_whether_or_not_it_states_its_length(
    settings, open_client
):
    with open_client(settings.model_copy(update={"max_body_bytes": 2000})) as client:
        for method, path in (("POST", "/checkins"), ("PUT", "/pois/p")):
            for body in (b" " * 2001, iter([b" " * 1500] * 2)):
                response = client.request(method, path, content=body)
                assert "2,000 bytes" in problem(response, 413)["detail"]


def test_a_bug_is_a_500_whose_text_stays_out_of_the_answer(client):
    @client.app.get("/bug")
    async def bug():
        raise KeyError("a user's id")

    assert "user's id" not in str(problem(client.get("/bug"), 500))


def test_each_key_has_its_own_rate_limit(settings, open_client):
    with open_client(settings.model_copy(update={"rate_limit": 2})) as client:
        refused = eventually(lambda: (r := client.get(LIST)).status_code == 429 and r, 10)
        problem(refused, 429)
        assert client.get(LIST, headers=bearer(API_KEY)).status_code == 200
        assert client.get("/healthz").status_code == 200
        time.sleep(int(refused.headers["retry-after"]))
        assert client.get(LIST).status_code == 200


def test_metrics_count_requests_strategies_and_jobs(client):
    client.get(LIST)
    client.post("/admin/retrain")
    page = client.get("/metrics").text
    assert 'route="/users/{user_id}/recommendations",status="200"' in page
    assert 'wherenext_answers_total{cache="miss",strategy="popular"}' in page
    assert 'wherenext_jobs{status="queued"} 1.0' in page
    assert "wherenext_model_loaded 0.0" in page


def test_the_docs_page_is_open_and_needs_no_other_host(client):
    del client.headers["Authorization"]
    page = client.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) == 3 and "://" not in page
    assert all(client.get(f"/{asset}").status_code == 200 for asset in assets)


def test_a_body_is_json_whatever_its_type_unless_a_web_page_sent_it(client):
    def send(**headers):
        return client.put("/pois/p", content='{"name": "Pier"}', headers=headers)

    form = {"content-type": "application/x-www-form-urlencoded"}
    assert send().json()["name"] == send(**form).json()["name"] == "Pier"
    problem(send(**form, origin="https://elsewhere.example"), 422)
