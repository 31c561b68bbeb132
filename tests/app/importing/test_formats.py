import gzip
import json
from datetime import UTC, date, datetime, time

import openpyxl
import polars as pl
import pytest

from tests.app.importing.results import read, refusal
from wherenext.app.importing.formats import base

HEADER = ["user_id", "poi_id", "timestamp", "name", "lat", "lon"]
ROWS = [
    ["007", "NA", "2024-03-14T18:05:09Z", "Café Noël", "48.5", "2.25"],
    ["123456789012345678901234", "1e5", "2024-03-02T07:30:00Z", "Old Park", "-33.75", "-70.5"],
]
EXPECTED = (
    [("007", "NA", "2024-03-14 18:05:09", 1), (ROWS[1][0], "1e5", "2024-03-02 07:30:00", 1)],
    {
        "NA": {"name": "Café Noël", "lat": 48.5, "lon": 2.25},
        "1e5": {"name": "Old Park", "lat": -33.75, "lon": -70.5},
    },
)


def table(separator=",", end="\n", cell="{}", rows=(HEADER, *ROWS)):
    return "".join(separator.join(map(cell.format, row)) + end for row in rows)


SAVED = {
    "plain": table(),
    "tabs": table("\t"),
    "byte-order mark": "\ufeff" + table(),
    "UTF-16": table("\t").encode("utf-16"),
    "gzip": gzip.compress(table().encode()),
    "CRLF": table(end="\r\n"),
    "CR": table(end="\r"),
    "no last line end": table().rstrip(),
    "decimal commas": "sep=;\n" + table(";").replace(".", ","),
    "title": 'Check-ins by user, "March"\nMade on,2024-04-01\n\n' + table(),
    "empty rows": table(end="\n\n,,,,,\n  \n"),
    "padded": table(cell="  {} "),
    "quoted": table(", ", "\r\n", '"{}"'),
    "trailing separator": table(end=",\n"),
    "other order": table(rows=[row[::-1] for row in (HEADER, *ROWS)]),
    "other names": table(
        rows=[["User ID", "venueId", "Visited At", "Venue", "Y", "X"], *ROWS]
    ).replace("Venue,", "Venue Name,"),
    "joined files": table(rows=[HEADER, ROWS[0], HEADER, ROWS[1]]),
    "JSON Lines": "\n\n".join(json.dumps(dict(zip(HEADER, r, strict=True))) for r in ROWS),
    "JSON array": json.dumps([dict(zip(HEADER, r, strict=True)) for r in ROWS], indent=1),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(file, way):
    assert read(file(SAVED[way])) == EXPECTED


def test_another_encoding_must_be_named(file):
    path = file(table().encode("cp1252"))
    assert "line 2" in refusal(path) and "--encoding" in refusal(path)
    assert read(path, encoding="cp1252") == EXPECTED
    assert read(file(table()), encoding="cp1252") == EXPECTED


@pytest.mark.parametrize("block", [7, 1000])
def test_lines_are_counted_through_blocks_and_cells_of_several_lines(file, monkeypatch, block):
    monkeypatch.setattr(base, "BLOCK_CHARACTERS", block)
    good = 'poi_id,name,lat,lon\np1,"Two\r\n""lines"", here",1,2\n\np2,12" Pizza,1,2\np3,x,1,2\n'
    places = read(pois=file(good))[1]
    assert [place["name"] for place in places.values()] == [
        'Two\r\n"lines", here',
        '12" Pizza',
        "x",
    ]
    assert "line 7: lat 'north'" in refusal(None, file(good + "p4,y,north,2\n"))
    assert "line 7: a quoted cell" in refusal(None, file(good + 'p4,"open,1,2\np5,z,1,2\n'))


def test_quotes_between_tabs_are_part_of_a_name(file):
    places = read(pois=file('1\t"Big" Al\t1.5\t2.5\n2\t"Open\t1.5\t2.5\n3\tShut"\t1.5\t2.5\n'))[1]
    assert [place["name"] for place in places.values()] == ['"Big" Al', '"Open', 'Shut"']


def test_json_keeps_long_numbers_nested_keys_and_keys_that_come_late(file):
    lines = ['{"id": 123456789012345678901234, "location": {"lat": 1.5, "lng": 2}}'] * 200
    places = read(pois=file("\n".join([*lines, '{"id": "home", "private": true}'])))[1]
    assert places == {ROWS[1][0]: {"lat": 1.5, "lon": 2}, "home": {"private": True}}


@pytest.mark.parametrize("line", ['{"id": ', "[1]", '{"id": "\\ud800"}'])
def test_a_bad_line_of_json_is_named(file, line):
    assert "line 2" in refusal(None, file('{"id": "a"}\n' + line))


@pytest.mark.parametrize("indent", [None, 2])
def test_geojson_has_longitude_first(file, indent):
    point = {"type": "Point", "coordinates": [2.25, 48.5, 30]}
    features = [
        {"type": "Feature", "id": 7, "geometry": point, "properties": {"name": "Pier"}},
        {"type": "Feature", "geometry": None, "properties": {"id": "b", "category": "Bar"}},
    ]
    collection = {"type": "FeatureCollection", "features": features}
    assert read(pois=file(json.dumps(collection, indent=indent)))[1] == {
        "7": {"name": "Pier", "lat": 48.5, "lon": 2.25},
        "b": {"category": "Bar"},
    }
    point["type"] = "Polygon"
    assert "record 1: its geometry" in refusal(None, file(json.dumps(collection)))


@pytest.mark.parametrize("zipped", [False, True])
def test_parquet_keeps_its_types(file, tmp_path, zipped):
    moment = pl.Series([datetime(2024, 3, 14, 18, 5, 9, 250000, tzinfo=UTC)])
    columns = {"user_id": [7.0], "venue": [{"id": 2**62}], "photo": [b"\xff"], "tags": [["a"]]}
    frame = pl.DataFrame(columns | {"time": moment.dt.convert_time_zone("Asia/Tokyo")})
    frame.write_parquet(path := tmp_path / "[a].parquet")
    events, _ = read(file(gzip.compress(path.read_bytes())) if zipped else path)
    assert events == [("7", str(2**62), "2024-03-14 18:05:09.250000", 1)]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_gives_its_sheets_of_checkins_and_of_places(tmp_path):
    visits = [[], ["Our visits"], ["User", "Place ID", "Date", "Time"]]
    visits += [["007", 123456789012345, date(2024, 3, 2), time(7, 30, 5)], []]
    places = [
        ["id", "name", "lat", "lon", "hidden"],
        [123456789012345, "Pier", 48.123456789, 2, True],
    ]
    path = workbook(tmp_path / "a.xlsx", places=places, visits=visits)
    assert read(path, path) == (
        [("007", "123456789012345", "2024-03-02 07:30:05", 1)],
        {"123456789012345": {"name": "Pier", "lat": 48.123456789, "lon": 2, "hidden": True}},
    )
    path = workbook(tmp_path / "b.xlsx", march=visits, april=[*visits, [8, 9, "soon"]])
    assert "--sheet" in refusal(path)
    assert "row 6: timestamp" in refusal(path, sheet="april")
    assert "may" in refusal(path, sheet="may")


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\n\n",
        b"PAR1 cut",
        b"PK\x03\x04 cut",
        gzip.compress(table().encode())[:-9],
        b"\x00" * 9,
        b'[{"a": ',
        b"[" * 2 + b"{" * 9,
        b"\xff\xfea",
        b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
    ],
)
def test_a_damaged_file_is_named(file, content):
    path = file(content)
    assert str(path) in refusal(path)


def test_a_missing_file_is_named(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.csv")


RECORD = b'{"user_id": "u", "poi_id": "p", "note": "' + b"x" * 10_000 + b'"}'
TOO_MUCH = {
    "expands": lambda: gzip.compress(b"[") + gzip.compress((RECORD + b",") * 100) * 3000,
    "over 10,000,000 bytes": lambda: b'[{"a": "' + b"x" * 11_000_000,
    "too deep": lambda: b'[{"a": ' + b"[" * 100_000,
    "too large": lambda: b'[{"a": ' + b"9" * 5000 + b"}]",
}


@pytest.mark.parametrize("reason", TOO_MUCH)
def test_json_that_would_fill_the_memory_is_refused(file, reason):
    assert reason in refusal(file(TOO_MUCH[reason]()))


def test_parquet_and_workbooks_that_would_fill_the_memory_are_refused(tmp_path):
    path = tmp_path / "a.xlsx"
    pl.select(user=pl.lit("u"), place=pl.repeat("p" * 10**5, 10**4)).write_parquet(path)
    assert "expands" in refusal(path)
    book = openpyxl.Workbook()
    book.active["XFD1048576"] = "stray"
    book.save(path)
    assert "XFD1048576" in refusal(path)


def test_a_gap_that_python_wrote_into_json_is_a_gap(file):
    rows = [{"id": n, "name": 'a": NaN', "lat": float("nan"), "lon": None} for n in range(3000)]
    assert read(pois=file(json.dumps(rows)))[1] == {
        str(n): {"name": 'a": NaN'} for n in range(3000)
    }
