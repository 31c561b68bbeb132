import pytest
from pydantic import SecretStr

from tests.support.programs import eventually
from wherenext.app.keys.store import current_key, rotate
from wherenext.app.problem import Problem


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"api_key": None})


def works(client, key):
    return client.get("/pois", headers={"Authorization": f"Bearer {key}"}).status_code == 200


def test_a_rotated_key_works_at_once_and_the_old_one_until_its_grace_ends(
    settings, database, client
):
    old = current_key(settings, database, "api")
    rotate(settings, database, "api", grace_seconds=3600)
    new = current_key(settings, database, "api")
    assert new != old
    assert works(client, new) and works(client, old)

    rotate(settings, database, "api", grace_seconds=0)
    eventually(lambda: not works(client, old) and not works(client, new), 10)
    assert works(client, current_key(settings, database, "api"))


@pytest.mark.backend("sqlite")
def test_keys_from_the_environment_replace_the_generated_one(settings, database, open_client):
    generated = current_key(settings, database, "api")
    settings = settings.model_copy(update={"api_key": SecretStr("new, old")})
    with open_client(settings) as client:
        assert works(client, "new") and works(client, "old")
        assert not works(client, generated)
    with pytest.raises(Problem, match="WHERENEXT_API_KEY=new,old"):
        rotate(settings, database, "api", grace_seconds=0)
