"""After an erasure, the id is searched for wherever the service writes."""

import random
import re
import subprocess
from pathlib import Path

import pytest
import redis
from sqlalchemy import text

from tests.support.api import get, post, recommended
from tests.support.programs import eventually
from tests.support.town import publish
from wherenext.app.database.scrub import scrub
from wherenext.app.database.users import add_users
from wherenext.app.users.privacy import erase_user

ID = "ann.erased@example.org"


def files_with(text, *folders):
    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    # In another process, since closing SQLite's files here would drop this one's locks on them.
    found = subprocess.run(["grep", "-lF", text, *files], capture_output=True, text=True)
    return found.stdout.split()


def test_an_erased_id_is_nowhere(
    settings, database, town, open_client, redis_url, monkeypatch, request, capfd, caplog
):
    monkeypatch.setattr("wherenext.app.api.state.SCRUB_SECONDS", 0.2)
    caplog.set_level("DEBUG", "wherenext")
    with open_client(settings.model_copy(update={"redis_url": redis_url})) as client:
        visit = {"user_id": ID, "poi_id": "p1", "timestamp": 1_700_000_000}
        post(client, "/checkins", [visit | {"checkin_id": f"{ID}/{n}"} for n in range(2)], 201)
        post(client, f"/users/{ID}/feedback", {"poi_id": "p2", "kind": "dismiss"}, 201)
        publish(settings, database)
        recommended(client, ID)
        eventually(lambda: get(client, f"/users/{ID}/export")["served_lists"])
        assert bool(files_with(ID, settings.data_dir)) == database.is_sqlite

        assert client.delete(f"/users/{ID}").status_code == 204
        eventually(lambda: not files_with(ID, settings.data_dir))  # which has the models too
        with redis.Redis.from_url(redis_url) as cache:
            assert ID not in str([(key, cache.get(key)) for key in cache.scan_iter()])
    log = capfd.readouterr().err + "".join(r.message for r in caplog.records if r.name != "httpx")
    assert '"status":204' in log and ID not in log

    if not database.is_sqlite:
        server = request.getfixturevalue("postgresql")
        dump = subprocess.check_output([server.programs / "pg_dump", settings.database_url])
        assert ID.encode() not in dump
        # As the docs say, its tables' files let go of it at a VACUUM FULL.
        with database.read() as connection:
            oid = connection.scalar(
                text("SELECT oid FROM pg_database WHERE datname = current_database()")
            )
            connection.exec_driver_sql("VACUUM FULL users, checkins, checkin_aliases")
            connection.exec_driver_sql("CHECKPOINT")
        assert not files_with(ID, server.folder / "data" / "base" / str(oid))


@pytest.mark.backend("sqlite")
def test_no_copy_stays_behind_in_the_pages_of_a_large_table(settings, database):
    draw = random.Random(0)
    everyone = [f"<{draw.getrandbits(draw.randrange(60, 400)):x}>" for _ in range(4000)]
    erased = set(draw.sample(everyone, 3000))
    with database.change() as change:
        add_users(change, everyone)
    with database.change() as change:
        for user_id in sorted(erased):
            erase_user(change, user_id)

    def stored():
        content = subprocess.check_output(["cat", *settings.data_dir.iterdir()])
        return {id.decode() for id in re.findall(rb"<[0-9a-f]{10,}>", content)}

    with database.snapshot() as export:
        export.exec_driver_sql("SELECT count(*) FROM users").all()
        scrub(database)  # cannot finish yet
    scrub(database)
    assert stored() == set(everyone) - erased
