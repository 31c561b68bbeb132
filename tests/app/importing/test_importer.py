import csv
import random
from collections import Counter

import numpy as np
import pytest
from sqlalchemy import inspect

from tests.app.importing.results import stored
from wherenext.app.importing import load_checkins, spool
from wherenext.app.importing.dataset import read_dataset
from wherenext.app.importing.importer import import_files
from wherenext.app.importing.options import ImportOptions
from wherenext.app.jobs.train import load_dataset
from wherenext.app.problem import Problem

HEADER = "user_id,poi_id,timestamp,checkin_id,lat,lon,visits\n"
GOOD = "u,p,2024-03-14T18:05:00Z,c1,1,2,\n"
NOTHING = {"checkins": [], "pois": {}, "feedback": []}


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(load_checkins, "CHUNK_ROWS", 23)
    monkeypatch.setattr(spool, "PARTITION_ROWS", 60)
    monkeypatch.setattr(spool, "PARTITION_BYTES", 3000)


def random_rows(seed, count):
    """A time of None is a visit without one."""
    rng = random.Random(seed)
    times = [None, None, *range(10**9, 10**9 + 3)]
    return [
        (f"u{min(rng.randrange(9), rng.randrange(9))}", f"p{rng.randrange(15)}", rng.choice(times))
        for _ in range(count)
    ]


def as_csv(rows):
    return "user_id,poi_id,time,visits\n" + "".join(f"{u},{p},{t or ''},1\n" for u, p, t in rows)


@pytest.mark.parametrize("seed", range(2))
def test_overlapping_imports_store_each_checkin_once_and_in_order(
    database, file, small_chunks, seed
):
    files = [random_rows(seed * 3 + number, 100) for number in range(3)]
    paths = [file(as_csv(rows)) for rows in files]
    reports = [import_files(database, group) for group in (paths[:1], paths[1:], paths)]

    visits = Counter()
    for rows in files:
        visits |= Counter(rows)
    in_order = sorted(visits, key=lambda row: (row[0], row[2] or 0))
    data = stored(database)
    assert data["checkins"] == [
        (u, p, t * 10**6, 1, None, None) if t else (u, p, -1, visits[u, p, t], None, None)
        for u, p, t in in_order
    ]
    visitors = Counter(poi for _, poi in {row[:2] for row in visits})
    assert {id: place["visitors"] for id, place in data["pois"].items()} == visitors
    assert sum(report.checkins for report in reports) == len(visits)
    assert (reports[2].checkins, reports[2].repeats, reports[2].places_changed) == (0, 300, 0)


def test_running_again_completes_an_interrupted_import(database, file, small_chunks):
    rows = random_rows(7, 150)
    path = file(as_csv(rows))

    def interrupt(stage, done):
        if stage == "Storing check-ins" and done > 0.4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_files(database, [path], progress=interrupt)
    assert 0 < len(stored(database)["checkins"]) < len(set(rows))
    import_files(database, [path])
    data = stored(database)
    assert len(data["checkins"]) == len(set(rows))
    assert sum(place["visitors"] for place in data["pois"].values()) == len({r[:2] for r in rows})


BAD_ROWS = {
    ",p,1710439500": "user_id is empty",
    f"u,{'p' * 257},1710439500": "over 256 characters",
    "u\0,p,1710439500": "NUL",
    "1.23457E+15,p,1710439500": "lost digits",
    "u,p,": "timestamp is empty",
    "u,p,1710439500,,NaN,2": "lat 'NaN'",
    "u,p,1710439500,,120,30": "swapped",
    "u,p,1710439500,,1,181": "lon '181'",
    "u,p,1710439500,,1": "only one of lat and lon",
    "u,p,1710439500,,,,0": "visits '0'",
    "u,p,1710439500,,,,1.000": "visits '1.000'",
    "u,p,1710439500,,1,5,2,5": "more than 7 cells",
    "=2+2,p,1710439501,c1": "already names another check-in",
}


@pytest.mark.backend("sqlite")
@pytest.mark.parametrize("row", BAD_ROWS)
def test_a_bad_row_stops_the_import_with_nothing_stored(database, file, row):
    with pytest.raises(Problem, match=f"line 4: .*{BAD_ROWS[row]}"):
        import_files(database, [file(HEADER + GOOD + "\n" + row)], file("poi_id,name\nq,Pier\n"))
    assert stored(database) == NOTHING


def test_bad_rows_can_be_set_aside(database, file, tmp_path):
    options = ImportOptions(invalid_rows=tmp_path / "aside.csv")
    path = file(HEADER + GOOD + "\n".join(BAD_ROWS))
    for _ in range(2):
        report = import_files(database, [path], options=options)
        with options.invalid_rows.open(newline="") as aside:
            rows = list(csv.DictReader(aside))
        assert [int(row["line"]) for row in rows] == list(range(3, 3 + report.invalid))
        for row, reason in zip(rows, BAD_ROWS.values(), strict=True):
            assert reason in row["reason"]
    assert rows[-1]["row"].startswith("'=2+2")
    assert len(stored(database)["checkins"]) == 1
    with pytest.raises(Problem, match="holds other data"):
        import_files(database, [path], options=ImportOptions(invalid_rows=path))


def test_a_stored_checkin_id_cannot_name_another_checkin(database, file):
    import_files(database, [file(HEADER + GOOD)])
    assert import_files(database, [file(HEADER + GOOD)]).checkins == 0
    with pytest.raises(Problem, match="line 2: checkin_id 'c1'"):
        import_files(database, [file(HEADER + GOOD.replace("u,", "v,"))])


def test_a_dry_run_reports_and_stores_nothing(database, file):
    report = import_files(database, [file(HEADER + GOOD)], options=ImportOptions(dry_run=True))
    assert "1 row of check-ins" in str(report) and "2024-03-14 18:05" in str(report)
    assert stored(database) == NOTHING


@pytest.mark.backend("sqlite")
def test_files_give_the_dataset_that_the_database_would(database, file):
    parts = [random_rows(1, 80), random_rows(2, 20)]
    paths, pois = [file(as_csv(rows)) for rows in parts], file("poi_id,lat,lon\np3,1,2\nq,3,4\n")
    import_files(database, paths, pois)
    expected = load_dataset(database)
    dataset, part = read_dataset([[path] for path in paths], pois)
    for name in "user", "poi", "time", "count", "user_keys":
        np.testing.assert_array_equal(getattr(dataset, name), getattr(expected, name))
    for name, column in vars(expected.pois).items():
        np.testing.assert_array_equal(getattr(dataset.pois, name), column)
    assert np.bincount(part).tolist() == [len(set(parts[0])), len(set(parts[1]) - set(parts[0]))]


@pytest.mark.backend("sqlite")
def test_a_large_import_of_ids_ends_with_their_index_even_if_interrupted(
    database, file, small_chunks
):
    path = file("user,place,checkin_id\n" + "".join(f"u{n},p,c{n}\n" for n in range(150)))

    def interrupt(stage, done):
        if stage == "Storing check-ins":
            assert not inspect(connection).get_indexes("checkins")
            raise KeyboardInterrupt

    with database.read() as connection:
        with pytest.raises(KeyboardInterrupt):
            import_files(database, [path], progress=interrupt)
        assert inspect(connection).get_indexes("checkins")


def test_the_second_id_of_a_checkin_cannot_name_another(client, database, file):
    for id in "first", "c1":
        checkin = {"user_id": "v", "poi_id": "p", "lat": 1, "lon": 2, "timestamp": 10**9}
        assert client.post("/checkins", json=checkin | {"checkin_id": id}).is_success
    with pytest.raises(Problem, match="line 2: checkin_id 'c1'"):
        import_files(database, [file(HEADER + GOOD)])
