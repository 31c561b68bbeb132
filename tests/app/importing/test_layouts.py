import json

import pytest

from tests.app.importing.results import read, refusal

VISIT = [("4", "v9", "2012-04-03 18:00:09", 1)]
HERE = {"lat": 41.5, "lon": -72.25}
CAFE = HERE | {"category": "Café"}
TSMC = "4\tv9\t4bf5\tCafé\t41.5\t-72.25\t-240\tTue Apr 03 18:00:09 +0000 2012\r\n"
KAGGLE = "userId,venueId,venueCategoryId,venueCategory,latitude,longitude,timezoneOffset,"
CHECKINS = {
    "SNAP": ("4\t2012-04-03T18:00:09Z\t41.5\t-72.25\tv9\n", HERE),
    "Brightkite": ("4\t2012-04-03T18:00:09Z\t0.0\t0.0\tv9\n5\t\t\t\t\n\n", {}),
    "TSMC2014": (TSMC.encode("latin-1"), CAFE),
    "TSMC2014 saved again": (TSMC, CAFE),
    "Kaggle": (KAGGLE + "utcTimestamp\n" + TSMC.replace("\t", ","), CAFE),
    "RecBole": ("user_id:token\tvenue_id:token\ttimestamp:float\n4\tv9\t1333476009\n", {}),
    "Unix times": ("4\tv9\t1333476009.0\n", {}),
    "Yelp": ('{"review_id":"r","user_id":"4","business_id":"v9","date":"2012-04-03 18:00:09"}', {}),
    "two columns": (
        "ID,User_ID,date,Time,lon,lat,loc_ID\n1,4,3 Apr 2012,18:00:09,-72.25,41.5,v9\n",
        HERE,
    ),
}
YELP = {"business_id": "v9", "latitude": 41.5, "longitude": -72.25, "hours": {"Monday": "8:0-9:0"}}
POIS = {
    "positions": ("v9\t41.5\t-72.25\r\n", HERE),
    "venues": ("v9\tShop\t41.5\t-72.25\n", HERE | {"name": "Shop"}),
    "RecBole": (
        "venue_id:token\tvenue_category_name:token_seq\tlatitude:float\tlongitude:float\n"
        "v9\tCafé\t41.5\t-72.25\n",
        CAFE,
    ),
    "Yelp": (json.dumps(YELP | {"categories": "Café, Food"}), CAFE | {"categories": '["Food"]'}),
}


@pytest.mark.parametrize("layout", CHECKINS)
def test_published_checkins_need_no_flags(file, layout):
    content, place = CHECKINS[layout]
    assert read(file(content)) == (VISIT, {"v9": place})


@pytest.mark.parametrize("layout", POIS)
def test_published_places_need_no_flags(file, layout):
    content, place = POIS[layout]
    assert read(pois=file(content)) == ([], {"v9": place})


def test_counts_are_not_times(file):
    assert read(file("4\t9\t28\n"))[0] == [("4", "9", None, 28)]
    assert read(file("user,place\n4,9\n"))[0] == [("4", "9", None, 1)]


@pytest.mark.parametrize(
    ("content", "advice", "flags"),
    [
        ("4\tv9\t1333476009\tweb\n", "--layout", {"columns": ("user_id=1,poi_id=2,timestamp=3",)}),
        ("v9,4,x\nv9,4,x\n", "--columns user_id=COLUMN", None),
        ("Ort,Gast,Zeit\nv9,4,1333476009\nv9,4,1333476009\n", "--columns", None),
        ("guest,poi_id,time\n4,v9,1333476009\n", "user_id=", {"columns": ("user_id=Guest",)}),
        ("user,place,seen\n4,v9,1333476009\n", "timestamp=seen", {"columns": ("timestamp=seen",)}),
        (
            "user,place,created_at,visited_at\n4,v9,1400000000,1333476009\n",
            "'created_at' or 'visited_at'",
            {"columns": ("timestamp=visited_at",)},
        ),
        ("user,place,time,name\n4,v9,1333476009,Kim\n", "user's", {"columns": ("name=",)}),
        (
            "user,place,local_time\n4,v9,2012-04-03 14:00:09\n",
            "--timezone",
            {"timezone": "Etc/GMT+4"},
        ),
        ("user,place,date,hour\n4,v9,2012-04-03,18\n", "timestamp=hour", None),
        ("user,place,Time (EDT)\n4,v9,2012-04-03 14:00:09\n", "--timezone", None),
        ("4 v9 1333476009\n", "no commas, tabs", None),
        ("poi_id,lat,lon\nv9,1,2\n", "--pois", None),
        ("user_id,poi_id,lat\n4,v9,1\n", "lon=", None),
    ],
)
def test_what_a_file_cannot_tell_takes_a_flag(file, content, advice, flags):
    assert advice in refusal(file(content))
    if flags:
        assert read(file(content), **flags) == (VISIT, {"v9": {}})


def test_a_layout_can_be_named(file):
    path = file("4\tv9\t20120403180009\n4\tv9\t7\n")
    assert "--layout times" in refusal(path)
    assert "line 2" in refusal(path, layouts=("times",))
    assert "--layout snap is" in refusal(path, layouts=("snap",))


def test_the_order_of_a_pair_of_coordinates_is_never_guessed(file):
    path = file('id,name,where\nv9,Pier,"(-72.25, 41.5)"\n')
    assert "lon_lat=where" in refusal(None, path)
    assert read(pois=path, columns=("lon_lat=where",))[1] == {"v9": HERE | {"name": "Pier"}}


@pytest.mark.parametrize(
    "flags",
    [
        {"columns": ("colour=user_id",)},
        {"columns": ("timestamp=absent",)},
        {"layouts": ("other",)},
        {"timezone": "Mars/Olympus"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"date_format": "%Q %H"},
        {"date_format": "%Q"},
    ],
)
def test_a_wrong_flag_is_named(file, flags):
    flag = next(iter(flags)).replace("_", "-").removesuffix("s")
    assert f"--{flag}" in refusal(file("user_id,poi_id,time\n4,v9,3 April 2012\n"), **flags)
