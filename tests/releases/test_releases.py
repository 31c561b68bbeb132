"""What each release stored opens whole with today's code. `store.py` made the folders."""

import csv
import gzip
import json
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.api import get, ids, recommended
from wherenext.app.database.engine import Database
from wherenext.app.exporting.exporter import export
from wherenext.app.importing.importer import import_files
from wherenext.model_store.store import ModelStore

RELEASES = sorted(path.name for path in Path(__file__).parent.glob("schema*"))


def first_model():
    store = ModelStore(str(Path(__file__).parent / RELEASES[0] / "sqlite" / "models"))
    return store.load(store.versions()[0])


@pytest.fixture(params=RELEASES)
def stored(request, backend):
    return Path(__file__).parent / request.param / backend


@pytest.fixture
def expected(stored):
    return json.loads(gzip.decompress((stored / "expected.json.gz").read_bytes()))


@pytest.fixture
def restored(stored, settings, request):
    """The settings of a service with that release's database and model, and its generated keys."""
    shutil.copytree(stored / "models", settings.data_dir / "models")
    if settings.database_url:
        restore = request.getfixturevalue("postgresql").programs / "pg_restore"
        dump = stored / "wherenext.dump"
        subprocess.run([restore, "--no-owner", "-d", settings.database_url, dump], check=True)
    else:
        content = gzip.decompress((stored / "wherenext.db.gz").read_bytes())
        (settings.data_dir / "wherenext.db").write_bytes(content)
    kept = {"api_key": None, "admin_key": None, "served_retention_days": 36_500}
    return settings.model_copy(update=kept)


def holds(found, wanted):
    """Later releases may add fields, but neither add nor lose a row."""
    if isinstance(wanted, dict):
        return all(holds(found[name], value) for name, value in wanted.items())
    if isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(holds, found, wanted))
    return found == wanted


def assert_has_every_row(database, stored, folder):
    shutil.unpack_archive(stored / "export.tar.xz", folder / "then")
    export(database, folder / "now")
    for then in (folder / "then").glob("*.csv"):
        old, new = (
            list(csv.DictReader(path.read_text().splitlines(keepends=True)))
            for path in (then, folder / "now" / then.name)
        )
        assert old, then.name
        rows = sorted([row[name] for name in old[0]] for row in new)
        assert rows == sorted(list(row.values()) for row in old), then.name


def test_a_database_keeps_every_row(restored, stored, tmp_path):
    with closing(Database.open(restored)) as database:
        assert_has_every_row(database, stored, tmp_path)


def test_a_service_keeps_its_keys_and_serves_its_model(restored, expected, open_client):
    with open_client(restored) as client:
        client.headers["Authorization"] = f"Bearer {expected['keys']['admin']}"
        assert get(client, "/admin/models")["serving"] == expected["model_version"]
        client.headers["Authorization"] = f"Bearer {expected['keys']['api']}"
        everything = get(client, "/pois", include_private=True, include_hidden=True, limit=1000)
        assert holds(everything["items"], expected["pois"])
        for user, data in expected["users"].items():
            found = get(client, f"/users/{user}/export")
            del found["served_lists"][0]  # the list in `expected`, which was asked for afterwards
            assert holds(found, data)
        assert client.get(f"/users/{expected['erased']}/export").status_code == 404

        for user, listed in expected["lists"].items():
            page = get(client, f"/users/{user}/recommendations", k=20)
            assert page["strategy"] == "personalized"
            assert page["model_version"] == expected["model_version"]
            assert len(set(ids(page)) & set(listed)) >= 5
        left_out = {expected["dismissed"], expected["hidden"]}
        assert left_out.isdisjoint(recommended(client, "user1", k=500))


def test_an_export_imports_whole(stored, database, tmp_path):
    shutil.unpack_archive(stored / "export.tar.xz", tmp_path / "export")
    import_files(database, [tmp_path / "export"])
    assert_has_every_row(database, stored, tmp_path)
