"""Runs the examples of docs/near-me.md against a real server."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.conftest import API_KEY
from tests.support.processes import ROOT
from wherenext.app.demo.city import write_city
from wherenext.app.importing.importer import import_files


@pytest.mark.backend("sqlite")
def test_the_near_me_guide_works_as_written(wherenext, database, tmp_path):
    checkins, pois = write_city(tmp_path, users=10, places=300)
    import_files(database, [checkins], pois)
    server = wherenext.serve("--no-retrain")
    guide = (ROOT / "docs" / "near-me.md").read_text()
    variables = os.environ | {"URL": server.url, "KEY": API_KEY, "no_proxy": "127.0.0.1"}
    variables["AT"] = "2030-06-05T12:00Z"  # what is open must not depend on when the test runs

    def run(language, *interpreter):
        script = "\n".join(re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL))
        done = subprocess.run([*interpreter, script], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()

    nearby, categories, chosen, drawn, receipt = map(json.loads, run("sh", "bash", "-ec"))
    assert [place["distance_km"] <= 0.8 for place in nearby["items"]] == [True] * 5
    assert categories["items"] and drawn["features"] and receipt["stored"] == 1
    assert {place["category"] for place in chosen["items"]} == {"Bakery", "Coffee Shop"}
    assert len(run("python", sys.executable, "-c")) == 5
