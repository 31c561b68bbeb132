import csv
from collections import Counter, defaultdict
from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from wherenext.app.demo.city import write_city


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_seed_gives_one_city(tmp_path):
    def contents(name, seed):
        files = write_city(tmp_path / name, seed=seed, users=20, places=80)
        return [file.read_bytes() for file in files]

    assert contents("first", 1) == contents("again", 1) != contents("other", 2)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), users=st.integers(1, 20), places=st.integers(2, 120))
def test_any_size_gives_past_checkins_at_known_places(tmp_path_factory, seed, users, places):
    folder = tmp_path_factory.mktemp("city")
    files = write_city(folder, seed=seed, users=users, places=places, until=date(2024, 3, 1))
    checkins, pois = map(rows, files)

    assert len({poi["poi_id"] for poi in pois}) == places
    assert {checkin["poi_id"] for checkin in checkins} <= {poi["poi_id"] for poi in pois}
    assert len({(checkin["user_id"], checkin["timestamp"]) for checkin in checkins}) == len(
        checkins
    )
    assert all(checkin["timestamp"] < "2024-03-01" for checkin in checkins)


def test_people_keep_one_home_and_daily_hours(tmp_path):
    checkins, pois = map(rows, write_city(tmp_path, users=100, places=400))
    category_of = {poi["poi_id"]: poi["category"] for poi in pois}
    homes, hours = defaultdict(set), defaultdict(Counter)
    for checkin in checkins:
        category = category_of[checkin["poi_id"]]
        hours[category][int(checkin["timestamp"][11:13])] += 1
        if category == "Home (private)":
            homes[checkin["user_id"]].add(checkin["poi_id"])

    assert {len(places) for places in homes.values()} == {1}
    assert max(hours["Office"]) < 10 and min(hours["Cocktail Bar"]) >= 20
