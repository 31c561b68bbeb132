import pytest
import redis

from tests.support.api import add_places, get, populate, post, recommended, visit
from tests.support.programs import eventually
from wherenext.app.api.metrics import registry
from wherenext.app.pois import replica
from wherenext.app.recommendations import cache


def test_a_cached_answer_gets_a_new_request_id(town):
    first, second = (get(town, "/users/u0/recommendations") for _ in range(2))
    assert first.pop("request_id") != second.pop("request_id")
    assert first == second


def test_cached_answers_follow_popularity(settings, open_client, monkeypatch):
    monkeypatch.setattr(replica, "POLL_SECONDS", 0.1)
    with open_client(settings) as client:
        add_places(client, 3)
        least_popular = recommended(client, "u")[-1]
        visit(client, "someone else", least_popular)
        eventually(lambda: recommended(client, "u")[0] == least_popular)


def test_other_peoples_visits_to_a_public_place_keep_an_answer_cached(
    settings, open_client, monkeypatch
):
    def hits():
        labels = {"strategy": "popular", "cache": "hit"}
        return registry.get_sample_value("wherenext_answers_total", labels) or 0

    monkeypatch.setattr(replica, "POLL_SECONDS", 1e9)
    with open_client(settings) as client:
        post(client, "/checkins", {"user_id": "a", "poi_id": "p", "lat": 1, "lon": 1}, 201)
        client.patch("/pois/p", json={"private": False})
        assert recommended(client, "u") == ["p"]
        before = hits()
        for user in "bcd":
            visit(client, user, "p")
        assert recommended(client, "u") == ["p"]
        assert hits() == before + 1


@pytest.mark.backend("sqlite")
def test_the_answer_cache_stays_within_its_size(settings, open_client, monkeypatch):
    monkeypatch.setattr(cache, "_RESPONSE_BYTES", 20_000)
    with open_client(settings) as client:
        add_places(client, 10)
        for number in range(50):
            assert len(recommended(client, "u", lat=number, lon=0)) == 10
        assert len(client.app.state.serving.recommendations._responses.local) < 10


@pytest.mark.backend("postgresql")
def test_replicas_share_expiring_answers_through_redis(
    settings, open_client, redis_url, monkeypatch
):
    monkeypatch.setattr(replica, "POLL_SECONDS", 1e9)
    settings = settings.model_copy(update={"redis_url": redis_url})
    with (
        open_client(settings) as one,
        open_client(settings) as other,
        redis.from_url(redis_url) as r,
    ):
        populate(one)
        expected = recommended(one, "u0")
        eventually(lambda: r.keys("*response*"))
        [key] = r.keys("*response*")
        assert 0 < r.ttl(key) <= 60
        r.set(key, r.get(key).replace(b"Place", b"Shared"), keepttl=True)
        assert "Shared" in other.get("/users/u0/recommendations").text
        visit(one, "u0", expected[0])
        assert recommended(other, "u0")[:9] == expected[1:]
