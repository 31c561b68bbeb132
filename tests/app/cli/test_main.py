import socket
import subprocess
import sys

import pytest

from tests.support.programs import eventually, free_port

pytestmark = pytest.mark.backend("sqlite")


def error_of(result):
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def test_help_imports_nothing_heavy():
    heavy = {"fastapi", "numpy", "polars", "pydantic", "sqlalchemy", "torch"}
    code = "import sys, wherenext.app.cli.commands; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_mistakes_get_one_line_that_names_the_fix(wherenext):
    def fails(*arguments, **overrides):
        return error_of(wherenext.run(*arguments, check=False, **overrides))

    assert fails("keys", retrain_cron="nightly").startswith("Error: WHERENEXT_RETRAIN_CRON: ")
    assert "JSON" in fails("keys", private_categories="Home, Clinic")
    assert "wherenext import" in fails("train")
    nowhere = fails("keys", database_url=f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db")
    assert "database is unavailable" in nowhere and "hunter2" not in nowhere
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in fails("serve", "--port", taken.getsockname()[1])


@pytest.mark.backend("postgresql")  # where the lock holds up only changes of users' data
def test_an_import_that_is_stopped_leaves_no_rows_behind(
    wherenext, database, tmp_path, monkeypatch
):
    scratch, file = tmp_path / "scratch", tmp_path / "checkins.csv"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    file.write_text("user_id,poi_id\nu,p\n")
    with database.change():  # holds the import up before it stores anything
        importing = wherenext.start("import", file)
        eventually(lambda: "Reading" in importing.log)
        assert list(scratch.iterdir())
        importing.process.terminate()
    assert importing.process.wait(30) == 143
    assert "Run the same import again" in importing.log
    assert not list(scratch.iterdir())
