import csv
import json
from contextlib import closing
from dataclasses import replace
from urllib.parse import quote

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from tests.app.importing.results import stored
from wherenext.app.database.engine import Database
from wherenext.app.exporting.exporter import export
from wherenext.app.exporting.format import escaped, unescaped
from wherenext.app.importing.importer import import_files
from wherenext.app.models.registry import register
from wherenext.app.problem import Problem
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore
from wherenext.recommender.model import Model
from wherenext.recommender.neighbours import KINDS

TEXTS = [
    "=1+1",
    "'=1",
    "-7",
    "@a",
    " padded ",
    "007",
    "NA",
    "NULL",
    "Total",
    "a/b",
    'é,"\r\n\\.\n',
    "\\.",
]


@pytest.fixture
def filled(client, database, tmp_path):
    """A service with some of everything, stored the way its users would."""
    for number, text in enumerate(TEXTS):
        place = {"name": text, "category": text, "region": text, "lat": -number / 7, "lon": 0}
        place |= {"categories": [text, "Pub, old"], "tags": [text], "chain": text}
        place |= {"price": number % 4 + 1, "opening_hours": "Mo 08:00-26:00", "closed": number == 2}
        place |= {"ends_at": "2040-01-02T03:04:05.5Z", "attributes": {text: [1.5, None, text]}}
        flags = {"hidden": number == 1, "private": [None, True, False][number % 3]}
        checkin = {"user_id": text, "poi_id": text, "checkin_id": text, "rating": 1 + number / 3}
        assert client.put(f"/pois/{quote(text, safe='')}", json=place | flags).is_success
        assert client.post("/checkins", json=checkin).is_success
    for response in [
        client.post("/checkins", json={"user_id": "u", "poi_id": "new", "lat": 1, "lon": 1e-9}),
        client.post("/users/only-feedback/feedback", json={"poi_id": "NA", "kind": "dismiss"}),
        client.post("/users/u/feedback", json={"poi_id": "-7", "kind": "click", "request_id": "r"}),
        *(
            client.post("/users/u/feedback", json={"poi_id": "@a", "kind": kind})
            for kind in ("like", "save")
        ),
        client.post("/users/u/feedback", json={"poi_id": "Total", "kind": "dislike"}),
        client.post(
            "/checkins",
            json=[{"user_id": "u", "poi_id": id, "timestamp": 10**9} for id in ("NA", "-7")],
        ),
        client.post("/pois/Total/merge", json={"from_poi_id": "NULL"}),
        client.patch("/pois/a%2Fb", json={"category": None}),
        client.delete("/pois/007"),
        client.delete("/users/NA"),
    ]:
        assert response.is_success, response.text
    (tmp_path / "counts.txt").write_text("u\tz\t3\nu\tNA\t1\nu\ty\t12\n")
    import_files(database, [tmp_path / "counts.txt"])
    return database


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_export_imports_to_the_same_data_on_either_database(
    filled, postgresql, tmp_path, suffix
):
    folder = tmp_path / "export"
    counts = export(filled, folder, suffix=suffix)
    assert counts == {f"checkins.{suffix}": 17, f"pois.{suffix}": 15, f"feedback.{suffix}": 5}
    files = [folder / f"checkins.{suffix}"], folder / f"pois.{suffix}"
    for url, paths in (None, files), (postgresql.new_database(), ([folder], None)):
        with closing(Database.open(Settings(data_dir=tmp_path / "new", database_url=url))) as empty:
            import_files(empty, *paths)
            assert stored(empty) == stored(filled)
    report = import_files(filled, [folder])
    assert (report.checkins, report.feedback, report.places_changed) == (0, 0, 0)


@pytest.mark.backend("sqlite")
def test_no_text_runs_in_a_spreadsheet(filled, tmp_path):
    for name in export(filled, tmp_path / "export"):
        with (tmp_path / "export" / name).open(newline="", encoding="utf-8") as file:
            cells = [v for row in csv.DictReader(file) for k, v in row.items() if k != "lat"]
        assert cells and not [cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))]


@examples(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.text("'= -\t\n\x1f\xa0a", min_size=1), min_size=1))
def test_any_text_survives_escaping_and_trimming(texts):
    back = unescaped(escaped(pl.first()).str.strip_chars())
    assert pl.DataFrame({"text": texts}).select(back).to_series().to_list() == texts


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_empty_service_goes_round_too(database, tmp_path, suffix):
    assert set(export(database, tmp_path / "export", suffix=suffix).values()) == {0}
    assert import_files(database, [tmp_path / "export"]).checkins == 0


def test_an_export_is_one_moment_and_is_never_half_written(filled, client, tmp_path):
    folder, before = tmp_path / "export", len(stored(filled)["checkins"])

    def write_meanwhile(stage, done):
        assert client.post("/checkins", json={"user_id": "u", "poi_id": "NA"}).is_success

    def fail(stage, done):
        if stage == "Exporting feedback":
            raise OSError

    assert export(filled, folder, progress=write_meanwhile)["checkins.csv"] == before
    files = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(OSError):
        export(filled, folder, progress=fail)
    assert {path: path.read_bytes() for path in folder.iterdir()} == files
    assert export(filled, folder)["checkins.csv"] > before


@pytest.mark.backend("sqlite")
def test_other_files_and_later_formats_are_refused(database, tmp_path):
    (tmp_path / "checkins.csv").write_text("mine")
    with pytest.raises(Problem, match="not from an export"):
        export(database, tmp_path)
    (tmp_path / "export.json").write_text(json.dumps({"wherenext_export": 3, "format": "csv"}))
    with pytest.raises(Problem, match="Upgrade"):
        import_files(database, [tmp_path])


@pytest.mark.backend("sqlite")
def test_embeddings_come_with_ids_and_without_erased_users(client, database, settings, tmp_path):
    store, folder = ModelStore(settings.model_location), tmp_path / "export"
    (tmp_path / "pairs.csv").write_text("user,place\nerased,unseen\nkept,seen\n")
    import_files(database, [tmp_path / "pairs.csv"])
    with pytest.raises(Problem, match="no model yet"):
        export(database, folder, models=store)

    vectors = np.array([[0, 0], [0.5, -2]], np.float32)
    model = replace(
        Model.blank(),
        user_keys=np.arange(2),
        user_vectors=vectors + 1,
        poi_vectors=vectors,
        neighbour_starts=np.zeros(2 * KINDS + 1, np.uint32),
    )
    version = store.publish(model.to_arrays())
    assert client.delete("/users/erased").is_success
    with database.exclusive() as connection:
        assert register(connection, settings, version, {"ratio_to_popularity": None}, {}) is None
    export(database, folder, models=store)
    assert (folder / "user_embeddings.csv").read_text() == "user_id,v0,v1\nkept,1.5,-1.0\n"
    assert (folder / "poi_embeddings.csv").read_text() == "poi_id,v0,v1\nseen,0.5,-2.0\n"


@pytest.mark.backend("sqlite")
def test_the_commands_go_round(wherenext, tmp_path):
    path = tmp_path / "visits.csv"
    path.write_text("Guest;poi_id;time\nu;p;01/02/2024 18:00\nv;p;never\n")
    flags = ["--columns", "user_id=guest", "--date-format", "%d/%m/%Y", "--timezone", "Asia/Tokyo"]
    refused = wherenext.run("import", path, *flags, check=False)
    assert refused.returncode == 1 and "line 3" in refused.stderr.splitlines()[-1]
    flags += ["--skip-invalid", "--invalid-rows", tmp_path / "aside.csv"]
    assert "Stored 1 new check-in" in wherenext.run("import", path, *flags).stdout
    wherenext.run("export", tmp_path / "export")
    assert "u,p,2024-02-01T09:00:00Z,1," in (tmp_path / "export" / "checkins.csv").read_text()
