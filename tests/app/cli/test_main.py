import socket
import subprocess
import sys

import pytest

from tests.support.programs import free_port

pytestmark = pytest.mark.backend("sqlite")


def error_of(result):
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def test_help_imports_nothing_heavy():
    heavy = {"fastapi", "numpy", "polars", "pydantic", "sqlalchemy", "torch"}
    code = "import sys, app.cli.main; print(*sys.modules)"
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
