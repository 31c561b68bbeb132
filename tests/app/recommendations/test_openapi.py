"""The whole API against its own OpenAPI document."""

import subprocess
import sys

from tests.support.api import populate


def test_schemathesis_finds_no_error_and_no_breach_of_the_document(
    wherenext, install_model, backend, tmp_path
):
    server = wherenext.serve("--no-retrain")
    populate(server.client)
    install_model()
    # Boundary values test the validation, which is the same on both databases.
    phases = "examples,fuzzing" + (",coverage" if backend == "sqlite" else "")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += ["--header", f"Authorization: {server.client.headers['Authorization']}"]
    command += ["--phases", phases, "--max-examples", "4", "--seed", "1", "--checks", "all"]
    # OpenAPI cannot say that lat needs lon, or that a cursor must be one that was given out.
    command += ["--exclude-checks", "positive_data_acceptance"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stdout + result.stderr
    assert '"level":"error"' not in server.log
