import time
from concurrent.futures import ThreadPoolExecutor

from tests.app.importing.results import stored
from wherenext.app.importing import load_checkins
from wherenext.app.importing.importer import import_files


def test_a_service_answers_and_takes_checkins_during_an_import(client, database, file, monkeypatch):
    import_files(database, [], file("poi_id,category\n" + "".join(f"p{n},Bar\n" for n in range(9))))
    path = file("user_id,poi_id\n" + "".join(f"u{n},p{n % 8}\n" for n in range(15)))
    store, chunks_at_each_write = load_checkins._store, set()
    chunks = []

    def slowly(*arguments):
        chunks.append(store(*arguments))
        time.sleep(0.15)

    monkeypatch.setattr(load_checkins, "CHUNK_ROWS", 1)
    monkeypatch.setattr(load_checkins, "_store", slowly)
    assert len(client.get("/users/u14/recommendations?k=20").json()["items"]) == 9
    with ThreadPoolExecutor() as pool:
        running = pool.submit(import_files, database, [path])
        while not running.done():
            checkin = {"user_id": "u9", "poi_id": "p1"}
            assert client.post("/checkins", json=checkin).status_code == 201
            assert client.get("/users/u9/recommendations").status_code == 200
            chunks_at_each_write.add(len(chunks))
        assert running.result().checkins == 15

    assert len(chunks_at_each_write - {0, 15}) >= 2
    items = client.get("/users/u14/recommendations?k=20").json()["items"]
    assert {item["poi_id"] for item in items} == {f"p{n}" for n in range(9)} - {"p6"}
    assert client.get("/pois/p1").json()["visitors"] == 2
    assert stored(database)["pois"]["p1"]["visitors"] == 2


def test_a_cached_answer_ends_with_an_import_for_its_user(client, database, file):
    import_files(database, [file("user,place,category\nu,a,Bar\nv,b,Bar\nv,c,Bar\nw,b,Bar\n")])
    assert len(client.get("/users/u/recommendations").json()["items"]) == 2
    import_files(database, [file("user,place\nu,b\n")])
    items = client.get("/users/u/recommendations").json()["items"]
    assert [item["poi_id"] for item in items] == ["c"]


def test_an_erasure_or_a_merge_during_an_import_holds(client, database, file):
    events = [(user, kind) for user in ("erased", "merged", "heir") for kind in ("visit", "like")]
    rows = "".join(f"{user},a,{kind},1710439500\n" for user, kind in events)
    path = file(f"user,place,kind,time\n{rows}merged,b,visit,1710439600\n")

    def meanwhile(stage, done):
        if stage == "Storing places":
            assert client.delete("/users/erased").is_success
            assert client.post("/users/heir/merge", json={"from_user_id": "merged"}).is_success

    import_files(database, [path], progress=meanwhile)
    data = stored(database)
    assert [row[:2] for row in data["checkins"]] == [("heir", "a"), ("heir", "b")]
    assert [row[:3] for row in data["feedback"]] == [("heir", "a", "like")]
    assert data["pois"]["a"]["visitors"] == 1


def test_the_place_of_a_user_erased_during_an_import_has_no_position(client, database, file):
    def meanwhile(stage, done):
        if stage == "Storing places":
            assert client.delete("/users/erased").is_success

    import_files(database, [file("user,place,lat,lon\nerased,own,1,2\n")], progress=meanwhile)
    assert client.get("/pois/own").json()["lat"] is None
