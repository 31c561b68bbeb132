import httpx
import pytest

from wherenext.app.console.routes import new_demo_key
from wherenext.app.console.shell import wherenext_command
from wherenext.app.settings import Settings


def key_given(url, headers):
    response = httpx.post(f"{url}/console/session", headers=headers, trust_env=False)
    assert "access-control-allow-origin" not in response.headers
    return response.json()["demo_key"]


def test_the_demo_gives_its_key_to_its_own_page_only(demo):
    elsewhere = f"elsewhere.example:{demo.port}"
    assert key_given(demo.url, {"Origin": demo.url}) == demo.settings.admin_key.get_secret_value()
    assert key_given(demo.url, {}) is None
    assert key_given(demo.url, {"Origin": "http://127.0.0.1:1"}) is None
    assert key_given(demo.url, {"Origin": f"http://{elsewhere}", "Host": elsewhere}) is None
    assert httpx.get(f"{demo.url}/admin/models", trust_env=False).status_code == 401


@pytest.mark.backend("sqlite")
@pytest.mark.parametrize("update", [{"demo": True}, {"admin_key": new_demo_key()}])
def test_no_single_setting_gives_out_a_real_key(settings, open_client, update):
    own_page = {"Origin": "http://localhost", "Host": "localhost"}
    with open_client(settings.model_copy(update=update)) as client:
        assert client.post("/console/session", headers=own_page).json() == {"demo_key": None}


def test_only_the_consoles_files_are_served_under_a_strict_policy(real):
    policy = real.client.get("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in policy and "http" not in policy
    assert real.client.get("/console/..%2Froutes.py").status_code == 404


@pytest.mark.parametrize("url", ["me:secret@db/places", "me@db/places?password=secret"])
def test_a_printed_command_names_the_database_but_asks_for_its_password(url):
    command = wherenext_command(Settings(database_url=f"postgresql://{url}"))
    assert "WHERENEXT_DATABASE_URL=postgresql://me@db/places " in command
    assert "read -r PASSWORD" in command and "secret" not in command
