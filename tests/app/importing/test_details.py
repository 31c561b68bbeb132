"""The fields of places beyond a name and a position, ratings, and merged duplicates."""

import json

import polars as pl
import pytest

from tests.app.importing.results import read, refusal, stored
from wherenext.app.importing.dataset import read_dataset
from wherenext.app.importing.importer import import_files
from wherenext.app.importing.options import ImportOptions

pytestmark = pytest.mark.backend("sqlite")
PLACE = {
    "poi_id": "a",
    "category": "Café",
    "categories": ["Bakery", "Bar"],
    "tags": ["vegan"],
    "chain": "Kiln",
    "price": 2,
    "opening_hours": "Mo-Fr 08:00-18:00",
    "ends_at": "2040-05-01T18:00:00Z",
    "attributes": {"photo": {"width": 1.5}},
    "closed": True,
}
CSV = (
    ",".join(PLACE) + "\na,Café,Bakery|Bar,vegan,Kiln,$$,Mo-Fr 08:00–18:00;,1 May 2040 18:00,"
    '"{""photo"": {""width"": 1.5}}",yes\n'
)


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_every_field_reaches_the_service_and_the_dataset(client, database, file, form):
    path = file(CSV if form == "csv" else json.dumps([PLACE]))
    if form == "parquet":
        pl.DataFrame([PLACE]).write_parquet(path)
    import_files(database, [], path)
    assert client.get("/pois/a").json().items() >= PLACE.items()
    pois = read_dataset([[file("user,place\nu,a\n")]], path)[0].pois
    assert (pois.categories, pois.price, pois.hidden) == ((["Bakery", "Bar"],), (2,), (True,))
    assert pois.ends_at[0].isoformat() == "2040-05-01T18:00:00+00:00"


@pytest.mark.parametrize(
    "cell",
    [
        "Tea, Coffee, and Cake;Joe's",
        "[Tea, Coffee, and Cake, Joe's]",
        '["Tea, Coffee, and Cake", "Joe\'s", null]',
        "['Tea, Coffee, and Cake'\n \"Joe's\"]",
        r"['Tea, Coffee, and Cake', 'Joe\'s']",
        '{"Tea, Coffee, and Cake",Joe\'s}',
        '[{"name": "Joe\'s"}, {"name": "Tea, Coffee, and Cake", "primary": true}]',
    ],
)
def test_a_list_reads_the_same_whatever_wrote_it(file, cell):
    place = read(pois=file(pl.DataFrame({"id": "a", "tags": cell}).write_csv()))[1]["a"]
    assert json.loads(place["tags"]) == ["Tea, Coffee, and Cake", "Joe's"]


@pytest.mark.parametrize(
    ("field", "cell"),
    [
        ("price", "12.50"),
        ("price", "$$$$$"),
        ("tags", ";".join(map(str, range(51)))),
        ("categories", '[{"id": 7}]'),
        ("category", '[{"id": 7}]'),
        ("attributes", "[1]"),
        ("attributes", json.dumps({"a": "b" * 9000})),
        ("ends_at", "soon"),
        ("closed", "Mondays"),
    ],
    ids=lambda text: text[:12],
)
def test_a_cell_that_cannot_be_read_is_named(file, field, cell):
    message = refusal(None, file(pl.DataFrame({"id": "a", field: cell}).write_csv()))
    assert f"line 2: {field[:7]}" in message and cell[:5] in message
    assert "--skip-invalid" not in message


def test_bad_hours_are_counted_and_keep_their_place(database, file):
    report = import_files(database, [], file("id,hours\na,24/7\nb,when we wake\nc,9ish\n"))
    assert report.places == 3 and "syntax: 2, such as 'when we wake' (line 3)" in str(report)


def test_the_summary_says_how_categories_were_understood(database, file):
    rows = [f"r{n},Style{n} Restaurant" for n in range(200)] + ["h,Bar;Wohnung", "x,Zorblat"]
    path = file("id,categories\n" + "\n".join(rows))
    report = str(import_files(database, [], path, ImportOptions(dry_run=True)))
    assert "home (private): 'Wohnung' 1" in report and "unknown (discover): 'Zorblat' 1" in report
    assert "restaurant (discover): 'Style0 Restaurant' 1" in report and "196 more" in report


@pytest.mark.parametrize("then", ["nan,", "Other,[]", ",Building", "Bar,Pub"])
def test_a_home_by_any_category_stays_private(client, database, file, then):
    for categories in "Building,Apartment", then:
        path = file(f"id,category,categories\na,{categories}\n")
        import_files(database, [], path, ImportOptions(public=True))
        assert client.get("/pois/a").json()["visibility"] == "private"


def test_a_home_is_not_hidden_by_a_placeholder_or_released_by_a_flag(client, database, file):
    places = file("id,name,category\na,,Other\nb,My Apartment,\n")
    visits = file("user,place,category\nu,a,Home (private)\n")
    import_files(database, [], file("id,name\na,Loft\n"))
    import_files(database, [visits], places, ImportOptions(public=True))
    assert [client.get(f"/pois/{id}").json()["visibility"] for id in "ab"] == [
        "private",
        "held_back",
    ]


def test_ratings_are_stored_and_a_later_one_replaces(database, file):
    for stars in ("1", "5"), ("4.5", ""):
        rows = "user_id,business_id,date,stars\nu,a,2024-03-01,{}\nu,b,2024-03-02,{}\n"
        import_files(database, [file(rows.format(*stars))])
    assert [row[-1] for row in stored(database)["checkins"]] == [4.5, 5]
    assert "rating '9'" in refusal(file(rows.format(9, 1)))


def test_a_merged_id_stands_for_the_other_place(client, database, file):
    header = "user,place,time,checkin_id\n"
    visits = file(header + "u,copy,1710439500,c1\nu,a,1710439600,c2\n")
    import_files(database, [visits])
    assert client.post("/pois/a/merge", json={"from_poi_id": "copy"}).is_success
    more = file(header + "v,copy,1710439500,c3\n")
    import_files(database, [visits, more], file("id,name,deleted\ncopy,Back,false\n"))
    data = stored(database)
    assert [row[:2] for row in data["checkins"]] == [("u", "a"), ("u", "a"), ("v", "a")]
    assert data["pois"]["copy"]["deleted"] and data["pois"]["a"]["visitors"] == 2
