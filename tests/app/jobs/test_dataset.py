import numpy as np

from wherenext.app.importing.importer import import_files
from wherenext.app.jobs import train
from wherenext.app.jobs.train import load_dataset


def test_an_empty_database_gives_an_empty_dataset(database):
    data = load_dataset(database)
    assert (len(data), data.n_users, data.n_pois) == (0, 0, 0)


def test_histories_come_in_order_and_keep_their_keys_after_erasures(
    database, client, tmp_path, monkeypatch
):
    monkeypatch.setattr(train, "USERS_AT_ONCE", 2)
    for poi in "abc":
        client.put(f"/pois/{poi}", json={"category": "Park", "lat": 1, "lon": 2})
    for user, poi, time in [("u0", "a", 9), ("u1", "a", 9), ("u2", "a", 30), ("u2", "c", 20)]:
        checkin = {"user_id": user, "poi_id": poi, "timestamp": 1_700_000_000 + time}
        client.post("/checkins", json=checkin).raise_for_status()
    (tmp_path / "counts.csv").write_text("user_id,poi_id,visits\nu2,c,4\nu2,b,2\n")
    import_files(database, [tmp_path / "counts.csv"])
    client.delete("/users/u1").raise_for_status()
    client.delete("/pois/b").raise_for_status()

    data = load_dataset(database)
    assert data.user_keys.tolist() == [0, 2]
    assert data.user.tolist() == [0, 1, 1, 1, 1]
    history = data.history(1)
    assert history.pois.tolist() == [2, 1, 2, 0]
    assert history.counts.tolist() == [4, 2, 1, 1]
    np.testing.assert_array_equal(history.times - 1_700_000_000, [np.nan, np.nan, 20, 30])
    assert data.pois.hidden == (False, True, False)
