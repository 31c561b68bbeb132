"""Made-up rows, in the shapes in which open catalogues and people's own exports are published."""

import json
from datetime import date, datetime

import polars as pl
import pytest
import shapely
from opening_hours import OpeningHours

from tests.app.importing.results import read, refusal, stored
from tests.support.api import ids
from wherenext.app.importing.importer import import_files
from wherenext.app.importing.options import ImportOptions

pytestmark = pytest.mark.backend("sqlite")
HERE = {"lat": 48.5, "lon": 11.25}
POINT = {"type": "Point", "coordinates": [11.25, 48.5]}


def places(path, **flags):
    found = read(pois=path, **flags)[1]
    for place in found.values():
        place |= {name: json.loads(place[name]) for name in ("categories", "tags") if name in place}
    return found


def feature(id, properties, geometry=POINT):
    return {"type": "Feature", "id": id, "geometry": geometry, "properties": properties}


def collection(*features):
    return json.dumps({"type": "FeatureCollection", "features": features})


KILN = {"names": {"primary": "Kiln Coffee"}, "brand": {"names": {"primary": "Kiln"}}}
OVERTURE = {
    "2023": {
        "names": {"common": [{"value": "Kiln Coffee", "language": "local"}]},
        "brand": {"names": {"common": [{"value": "Kiln", "language": "local"}]}},
        "categories": {"main": "coffee_shop", "alternate": ["bakery"]},
    },
    "2024": KILN | {"categories": {"primary": "coffee_shop", "alternate": ["bakery"]}},
    "2026": KILN
    | {
        "basic_category": "cafe",
        "taxonomy": {
            "primary": "coffee_shop",
            "hierarchy": ["food_and_drink", "cafe", "coffee_shop"],
            "alternates": ["bakery"],
        },
    },
}


def overture(form, path, rows):
    features = [feature(row.pop("id"), row) for row in map(dict, rows)]
    if form == "GeoParquet":
        geometry = pl.lit(shapely.Point(11.25, 48.5).wkb)
        pl.DataFrame(rows).with_columns(geometry=geometry).write_parquet(path)
    elif form == "GeoJSONSeq":
        path.write_text("".join(f"\x1e{json.dumps(each)}\n" for each in features))
    else:
        for properties in (each["properties"] for each in features if form == "JSON in text"):
            properties |= {k: json.dumps(v) for k, v in properties.items() if isinstance(v, dict)}
        path.write_text(collection(*features))
    return path


@pytest.mark.parametrize("form", ["GeoParquet", "GeoJSON", "GeoJSONSeq", "JSON in text"])
@pytest.mark.parametrize("release", OVERTURE)
def test_overture(tmp_path, release, form):
    common = OVERTURE[release] | {"type": "place", "sources": [{"dataset": "x"}], "confidence": 0.9}
    rows = [
        common | {"id": "a", "operating_status": "open"},
        common | {"id": "b", "operating_status": "permanently_closed", "brand": None},
        common | {"id": "c", "operating_status": None, "confidence": 0.0},
    ]
    a, b, c = places(overture(form, tmp_path / "places", rows)).values()
    assert "bakery" in a.pop("categories")
    assert a == HERE | {
        "name": "Kiln Coffee",
        "category": "coffee_shop",
        "chain": "Kiln",
        "closed": False,
    }
    assert b["closed"] and c["closed"] and "chain" not in b


def test_a_folder_of_parts_is_one_input(tmp_path):
    (tmp_path / "type=place").mkdir()
    (tmp_path / "_SUCCESS").touch()
    for release, row in OVERTURE.items():
        overture(
            "GeoParquet",
            tmp_path / "type=place" / f"{release}.zstd.parquet",
            [row | {"id": release}],
        )
    assert {id: p["category"] for id, p in places(tmp_path).items()} == dict.fromkeys(
        OVERTURE, "coffee_shop"
    )
    (tmp_path / "empty").mkdir()
    assert "Parquet" in refusal(None, tmp_path / "empty")


CAFE = "Dining and Drinking > Cafe, Coffee, and Tea House > Café"
FLAT = "Community and Government > Residential Building > Apartment or Condo"


@pytest.mark.parametrize(
    "printed", [None, json.dumps, str, lambda labels: f"[{', '.join(labels)}]"]
)
def test_foursquare_open_source_places(client, database, tmp_path, printed):
    labels = [[CAFE, "Arts and Entertainment > Art Gallery"], [CAFE, FLAT], [CAFE], [CAFE]]
    rows = pl.DataFrame(
        {
            "fsq_place_id": list("abcd"),
            "name": ["Kiln", "Flat 4", "Gone", "Nora's"],
            "latitude": 48.5,
            "longitude": 11.25,
            "date_closed": [None, None, date(2019, 5, 1), None],
            "fsq_category_labels": list(map(printed or list, labels)),
            "unresolved_flags": list(map(printed or list, [[], [], [], ["privatevenue"]])),
        }
    )
    rows = rows.rename(lambda name: name.title().replace("_", " ")) if printed is str else rows
    (rows.write_csv if printed else rows.write_parquet)(tmp_path / "places")
    import_files(database, [], tmp_path / "places")
    found = [client.get(f"/pois/{id}").json() for id in "abcd"]
    assert [place["visibility"] for place in found] == ["public", "private", "closed", "private"]
    assert found[0]["category"] == "Café"
    assert ids(client.get("/users/u/recommendations?category=Art Gallery").json()) == ["a"]


OSM = {
    "node/1": {"amenity": "restaurant", "building": "apartments", "name": "Mill", "brand": "Mills"}
    | {"cuisine": "thai;noodle", "diet:vegan": "only", "takeaway": "no", "opening_hours": "24/7"},
    "way/1": {"building": "house", "name": "Rose Cottage"},
    "node/2": {"tourism": "apartment", "price": "80 EUR"},
    "node/3": {"disused:amenity": "pub", "name": "Gone"},
    "node/4": {"leisure": "garden", "access": "private"},
    "node/5": {},
}


def overpass(id, tags):
    kind, number = id.split("/")
    return {"type": kind, "id": int(number), "tags": tags} | (
        HERE if kind == "node" else {"center": HERE}
    )


@pytest.mark.parametrize(
    "content",
    [
        collection(*(feature(id, {"@id": id} | tags) for id, tags in OSM.items())),
        json.dumps(
            {"version": 0.6, "elements": [overpass(*item) for item in OSM.items()]}, indent=1
        ),
    ],
    ids=["GeoJSON", "Overpass JSON"],
)
def test_openstreetmap(client, database, file, content):
    report = import_files(database, [], file(content))
    assert "no name or category, such as the corners of a building: 1" in str(report)
    mill, *others = (client.get(f"/pois/{id.replace('/', '%2F')}").json() for id in list(OSM)[:5])
    expected = {"category": "restaurant", "chain": "Mills", "tags": ["thai", "noodle", "vegan"]}
    assert (
        mill.items()
        >= (HERE | expected | {"opening_hours": "24/7", "visibility": "public"}).items()
    )
    assert ids(client.get("/users/u/recommendations?category=Thai").json()) == ["node/1"]
    assert [place["visibility"] for place in others] == ["private", "public", "closed", "private"]


BENT = shapely.Polygon([(0, 1), (9, 1), (9, 2), (1, 2), (1, 9), (0, 9)])


@pytest.mark.parametrize("cell", [None, BENT.wkt, BENT.wkb_hex, shapely.to_geojson(BENT)], ids=bool)
def test_an_area_becomes_a_point_inside_it(file, cell):
    content = collection(feature("a", {}, BENT.__geo_interface__))
    place = places(file(pl.DataFrame({"id": "a", "geom": cell}).write_csv() if cell else content))[
        "a"
    ]
    assert BENT.contains(shapely.Point(place["lon"], place["lat"]))


def test_a_geometry_that_cannot_be_read_is_named(file):
    assert "'POINT(soon)'" in refusal(None, file("id,wkt\na,POINT(soon)\n"))


def test_yelp(file):
    hours = {"Friday": "18:30-2:0", "Saturday": "9:0-0:0", "Sunday": "0:0-0:0"}
    attributes = {"RestaurantsPriceRange2": "2", "WiFi": "u'free'", "OutdoorSeating": "False"}
    rows = [
        {
            "is_open": 1,
            "categories": "Caterers, Restaurants, Pizza",
            "hours": hours,
            "attributes": attributes,
        },
        {
            "is_open": 0,
            "categories": "Food, Grocery",
            "attributes": {"RestaurantsPriceRange2": "None"},
        },
        {"is_open": 1, "categories": None, "hours": None, "attributes": None},
    ]
    lines = (
        json.dumps({"business_id": id, "stars": 4} | row)
        for id, row in zip("abc", rows, strict=True)
    )
    a, b, c = places(file("\n".join(lines))).values()
    assert (a["category"], a["price"], a["tags"], a["closed"]) == ("Pizza", 2, ["wifi"], False)
    saturday_to_sunday = [(2, 1), (2, 5), (2, 23), (3, 5)]
    is_open = OpeningHours(a["opening_hours"]).is_open
    assert [is_open(datetime(2024, 3, *at)) for at in saturday_to_sunday] == [
        True,
        False,
        True,
        True,
    ]
    assert b == {"category": "Grocery", "categories": ["Food"], "closed": True}
    assert c == {"closed": False}


CATEGORIES = [{"id": "k1", "name": "Bakery"}, {"id": "k2", "name": "Café", "primary": True}]
VENUE = {
    "id": "v",
    "name": "Kiln",
    "location": {"lat": 48.5, "lng": 11.25},
    "categories": CATEGORIES,
}
CHECKIN = {"id": "c", "createdAt": 1710439500, "type": "checkin", "timeZoneOffset": 60}
ITEMS = [
    CHECKIN | {"venue": VENUE, "private": True, "photos": {"items": [{"id": "p"}]}},
    CHECKIN | {"type": "venueless", "location": {"name": "A field", "lat": 1, "lng": 2}},
]
PAGE = {"meta": {"requestId": "r"}, "response": {"checkins": {"count": 2, "items": ITEMS}}}
SWARM = {
    "list": json.dumps(ITEMS),
    "export": json.dumps({"count": 2, "items": ITEMS}),
    "with dates": json.dumps({"items": ITEMS}).replace(
        "1710439500", '"2024-03-14 18:05:00.000000"'
    ),
    "page": json.dumps(PAGE, indent=2),
    "pages": json.dumps([PAGE, PAGE]),
    "a page a line": f"{json.dumps(PAGE)}\n" * 2,
}


@pytest.mark.parametrize("form", SWARM)
def test_one_persons_swarm_checkins(file, form):
    path = file(SWARM[form])
    assert "--user ID" in refusal(path)
    checkins, pois = read(path, user="me")
    assert set(checkins) == {("me", "v", "2024-03-14 18:05:00", 1)}
    assert pois == {"v": HERE | {"name": "Kiln", "category": "Café", "categories": '["Bakery"]'}}


def test_a_record_with_a_list_of_its_own_is_not_taken_for_a_page(file):
    assert read(file('{"user_id": "u", "poi_id": "p", "items": [{"poi_id": "q"}]}'))[1] == {"p": {}}


def test_a_user_cannot_be_given_twice(file):
    assert "--user" in refusal(file("user,place\nu,p\n"), user="me")


def test_what_is_said_of_a_checkin_is_not_said_of_its_place(file):
    path = file("user,place,private,hidden,price,tags,closed\nu,a,yes,yes,12.50,lunch,yes\n")
    assert read(path)[1] == {"a": {}}
    assert read(path, columns=("private=private",))[1] == {"a": {"private": True}}
    assert read(file("user,place,venue_private\nu,a,yes\n"))[1] == {"a": {"private": True}}


def test_places_without_ids_are_told_which_flag_names_one(file):
    message = refusal(None, file(collection({"type": "Feature", "properties": {"URL": "x"}})))
    assert "no record has" in message and "'URL'" in message and "--columns poi_id=" in message


def test_ids_that_became_decimal_numbers_stop_the_import(file):
    message = refusal(file("user_id,poi_id\nu,101.0\nv,102.0\n"))
    assert "'101.0' is a decimal number" in message and "--skip-invalid" not in message
    assert list(read(file("user_id,poi_id\nu,1.0\nv,1.1\n"))[1]) == ["1.0", "1.1"]


def test_a_box_keeps_one_city_and_its_checkins(database, file):
    pois = file("in\t48.5\t11.25\tBar\tDE\nout\t52.5\t13.4\tBar\tDE\nfiji\t-17\t179\tBar\tFJ\n")
    time = "Tue Apr 03 18:00:09 +0000 2012"
    checkins = file(f"u\tin\t{time}\t120\nv\tout\t{time}\t-240\n")
    report = import_files(database, [checkins], pois, ImportOptions(bbox="11,48,12,49"))
    assert (report.places, report.checkins) == (1, 1) and "--bbox: 2" in str(report)
    assert list(places(pois, bbox="170,-20,-170,0")) == ["fiji"]
    assert list(
        read(file("user,place,lat,lon\nu,a,48.5,11.25\nu,b,1,2\n"), bbox="11,48,12,49")[1]
    ) == ["a"]
    for box in "48,11,49,12", "11,49,12,48", "Munich":
        assert "WEST,SOUTH,EAST,NORTH" in refusal(None, pois, bbox=box)


@pytest.mark.parametrize("column", ["event_type", "type", "what"])
def test_a_view_is_not_a_visit(database, file, column):
    events = ["a,View", "a,view", "b,check-in", "c,like", "c,like", "d,save"]
    rows = "".join(f"u,{event},{10**9 + n}\n" for n, event in enumerate(events))
    for content in rows, f"{rows}u,d,dislike,{10**9 + 9}\n":
        import_files(database, [file(f"user,place,{column},time\n{content}")])
    data = stored(database)
    assert [row[1] for row in data["checkins"]] == ["b"]
    assert [row[1:3] for row in data["feedback"]] == [
        ("a", "click"),
        ("a", "click"),
        ("c", "like"),
        ("d", "dislike"),
    ]


def test_an_unknown_kind_of_event_is_asked_about(database, file):
    path = file("user,place,action\nu,a,order\nu,b,impression\nu,c,view\n")
    assert "kind 'order'" in refusal(path) and "--kinds" in refusal(path)
    options = ImportOptions(kinds=("order=visit,impression=",))
    reports = [import_files(database, [path], options=options) for _ in range(2)]
    assert [(r.checkins, r.feedback, r.places) for r in reports] == [(1, 1, 2), (0, 0, 0)]
    assert len(read(file("user,place,type\nu,a,Bar\n"))[0]) == 1


def test_categories_under_an_unknown_name_are_asked_about(file):
    assert "categories=our_categories" in refusal(None, file("id,name,our_categories\na,b,Home\n"))
