import pytest

from tests.app.importing.results import refusal, stored
from wherenext.app.importing.importer import import_files
from wherenext.app.importing.options import ImportOptions

PLACES = "poi_id,name,category,lat,lon\na,Pier,Bar,1,2\nb,Flat,,3,4\n"
VISITS = "user_id,poi_id,timestamp\nu,b,1710439500\nu,c,1710439600\n"


def field(database, name):
    return {id: place[name] for id, place in stored(database)["pois"].items()}


def test_places_without_a_category_are_held_back_until_released(database, file):
    report = import_files(database, [file(VISITS)], file(PLACES))
    assert (report.held_back, report.unplaced) == (2, 1)
    assert "--public" not in str(report)
    assert field(database, "provisional") == {"a": False, "b": True, "c": True}

    report = import_files(database, [], file("poi_id,category,lat,lon\nc,Park,5,6\n"))
    assert (report.held_back, report.unplaced) == (1, 0)
    report = import_files(database, [], file(PLACES), ImportOptions(public=True))
    assert report.held_back == 0
    assert field(database, "private") == {"a": None, "b": False, "c": None}


def test_a_file_changes_only_what_it_has(client, database, file):
    import_files(database, [], file(PLACES))
    assert client.patch("/pois/a", json={"hidden": True, "region": "Docks"}).is_success
    assert client.delete("/pois/b").is_success
    import_files(database, [], file("poi_id,name,category\na,New Pier,\nb,Loft,\n"))
    place = client.get("/pois/a").json()
    expected = {"name": "New Pier", "category": "Bar", "lat": 1, "region": "Docks", "hidden": True}
    assert place | expected == place
    assert client.get("/pois/b").status_code == 404


@pytest.mark.parametrize("edit", [{"private": True}, {"category": "home"}])
def test_no_import_makes_a_private_place_public(client, database, file, edit):
    path = file("poi_id,category,private\na,Bar,false\n")
    import_files(database, [], path)
    assert client.patch("/pois/a", json=edit).is_success
    assert import_files(database, [], path, ImportOptions(public=True)).kept_private == 1
    assert client.get("/pois/a").json()["visibility"] == "private"


@pytest.mark.parametrize("home", ["RESİDENCE", "resıdence", "HOME (PRIVATE)"])
def test_the_importer_knows_a_home_by_the_same_rule_as_the_service(client, database, file, home):
    for category in (home, "Building"):
        import_files(database, [], file(f"poi_id,category\na,{category}\n"))
        assert client.get("/pois/a").json()["visibility"] == "private"


def test_a_private_category_counts_before_the_first_of_several(database, file):
    places = 'poi_id,categories\na,"Building, home (private), Bar"\nb,"Shop, Home & Garden"\n'
    import_files(database, [], file(places))
    assert field(database, "category") == {"a": "home (private)", "b": "Shop"}


@pytest.mark.parametrize("block", [1, 20, 1000])
def test_a_place_that_any_checkin_calls_a_home_is_one(database, file, monkeypatch, block):
    monkeypatch.setattr("wherenext.app.importing.formats.base.BLOCK_CHARACTERS", block)
    rows = "user_id,poi_id,category\nu,a,Office\nu,b,Bar\nv,a,Home\nw,a,Gym\nv,b,Pub\n"
    import_files(database, [file(rows + "x,b,Pub\n" * 9 + "u,c,Gym\nv,c,Home\n")])
    assert field(database, "category") == {"a": "Home", "b": "Bar", "c": "Home"}


def test_checkins_fill_gaps_in_a_place_but_do_not_move_it(database, file):
    import_files(database, [], file(PLACES))
    import_files(database, [file("user_id,poi_id,category,lat,lon\nu,a,Pub,9,9\nu,b,Gym,9,9\n")])
    assert field(database, "category") == {"a": "Bar", "b": "Gym"}
    assert field(database, "lat") == {"a": 1, "b": 3}


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("a,Quay,Bar,1,2", "other details on line 2"),
        ("Total,,,4,6", "a total"),
        ("Page 1", "a note"),
    ],
)
def test_a_row_that_cannot_be_one_more_place_is_refused(file, row, reason):
    assert reason in refusal(None, file(PLACES + "a,Pier,Bar,1.0,2\n" + row))
