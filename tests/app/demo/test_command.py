import json
import subprocess
from contextlib import contextmanager

import psutil
import pytest
from sqlalchemy import func, select

from tests.support.processes import Server, environment
from tests.support.programs import eventually, require
from tests.support.town import load_town
from wherenext.app.database.tables import checkins
from wherenext.app.demo.run import import_city
from wherenext.training.config import silent


@pytest.mark.backend("sqlite")
def test_the_demo_serves_its_own_city_and_the_requests_it_prints_work(settings, tmp_path):
    require("curl")
    variables = environment(settings, model_store=tmp_path / "store", unlisted_categories=["Pub"])
    variables |= {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    variables["no_proxy"] = "127.0.0.1"

    @contextmanager
    def start(name):
        demo = Server(["demo"], variables, tmp_path / name)
        demo.client.headers.pop("Authorization")
        try:
            yield demo
        finally:
            demo.kill()

    with start("first.log") as demo:
        eventually(lambda: "Ctrl+C" in demo.ready().log)
        printed = demo.log[demo.log.index("http://") :]
        assert printed.startswith(f"{demo.url}\n")
        sockets = psutil.Process(demo.process.pid).net_connections()
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}

        commands = [line for line in printed.splitlines() if line.startswith("  curl ")]
        answers = [
            json.loads(subprocess.check_output(f"{line} -sf", shell=True, env=variables))
            for line in commands
        ]
        lists = [answer for answer in answers if "items" in answer]
        assert [(len(one["items"]), one["strategy"]) for one in lists] == [(3, "personalized")] * 4

        admin = {"Authorization": commands[-1].split("Authorization: ")[1].rstrip("'")}
        assert demo.client.get("/admin/models").status_code == 401
        model = demo.client.get("/admin/models", headers=admin).json()["items"][-1]
        assert model["metrics"]["ratio_to_popularity"] > 1.5
        items = demo.client.get("/users/user7/recommendations?k=500").json()["items"]
        categories = {item["category"] for item in items}
        assert "Pub" in categories and not categories & {"Office", "Tram Stop", "Home (private)"}
        demo.client.post(f"/admin/jobs/{answers[-1]['job_id']}/cancel", headers=admin)
        assert demo.stop() == 0

    with start("second.log") as demo:
        assert demo.ready().client.get("/users/me/checkins").json()["total"] == 1
        assert "Building" not in demo.log

    assert not settings.data_dir.exists() and not (tmp_path / "store").exists()


def test_loading_the_city_twice_adds_nothing(database):
    def stored():
        with database.read() as connection:
            return connection.scalar(select(func.count()).select_from(checkins))

    import_city(database, silent)
    first = stored()
    import_city(database, silent)
    assert stored() == first > 0


@pytest.mark.backend("sqlite")
def test_the_city_is_never_loaded_beside_other_data(database, wherenext, tmp_path):
    load_town(database, tmp_path)
    with database.read() as connection:
        before = connection.scalar(select(func.count()).select_from(checkins))
        result = wherenext.run("demo", "--load", check=False)
        assert result.returncode == 1 and "holds other data" in result.stderr
        assert connection.scalar(select(func.count()).select_from(checkins)) == before
