"""Publishers whose files need no flags: the columns that mark each, and what they mean."""

import re
from dataclasses import dataclass, field

import polars as pl
from polars import col

from wherenext.app.importing.schema import CHECKINS, POIS, RecordType


@dataclass(frozen=True)
class Source:
    """Each field is text made from the file's columns, of which a missing one counts as empty.

    A field that is not given here, or whose columns are all missing, is found by its usual names.
    """

    name: str
    records: RecordType
    marks: tuple[str, ...]  # each matches the name of some column
    fields: dict[str, pl.Expr]
    ignored: tuple[str, ...] = ()  # fields whose usual names mean something else here
    left_out: dict[str, pl.Expr] = field(default_factory=dict)  # rows, by the reason
    broad: tuple[str, ...] = ()  # where a place's categories have no order: those to avoid as main
    utc: bool = False


def _at(path: str) -> pl.Expr:
    """A nested value. Converters either flatten it, or leave its parent as JSON."""
    parent, _, rest = path.partition(".")
    is_json = col(parent).str.contains(r'^\{\s*["}]')
    return col(path).fill_null(
        pl.when(is_json).then(col(parent).str.json_path_match(f"$.{rest}")).otherwise(parent)
    )


def _joined(*parts: pl.Expr | str, separator: str = ";") -> pl.Expr:
    return pl.concat_str(parts, separator=separator, ignore_nulls=True).replace("", None)


def _flag(name: str, condition: pl.Expr) -> pl.Expr:
    """The flag's own column still counts, if someone added it."""
    return pl.when(condition).then(pl.lit("true")).otherwise(name)


def _named(conditions: dict[str, pl.Expr]) -> list[pl.Expr]:
    return [pl.when(condition).then(pl.lit(name)) for name, condition in conditions.items()]


_OVERTURE_CATEGORIES = (
    _at("taxonomy.hierarchy").str.replace_all(r",\s*", " > "),
    col("category"),
    *map(_at, ["taxonomy.primary", "categories.primary", "categories.main"]),
    col("basic_category"),
    *map(_at, ["taxonomy.alternates", "categories.alternate"]),
)
OVERTURE = Source(
    "Overture Maps places",
    POIS,
    marks=("id", r"names(\.primary|\.common)?|basic_category|operating_status"),
    fields={
        # The releases of 2023 have only a list of common names.
        "name": pl.coalesce(
            _at("names.primary"), _at("names.common").str.json_path_match("$[0].value"), "name"
        ),
        "categories": _joined(*_OVERTURE_CATEGORIES).str.replace_all(r"""[\[\]"']""", ""),
        "chain": pl.coalesce(
            _at("brand.names.primary"), _at("brand.names.common").str.json_path_match("$[0].value")
        ),
        "closed": pl.when(col("confidence").cast(pl.Float64, strict=False) == 0)
        .then(pl.lit("true"))
        .otherwise(col("operating_status").str.replace(".*closed", "true").replace("open", "false"))
        .fill_null(col("closed")),
    },
    ignored=("category",),
)

FOURSQUARE = Source(
    "Foursquare Open Source Places",
    POIS,
    marks=("fsq_category_labels|date_closed",),
    fields={
        "categories": col("fsq_category_labels"),
        "closed": _flag(
            "closed",
            col("date_closed").str.contains(r"\d")
            | col("unresolved_flags").str.contains("closed|doesnt_exist"),
        ),
        "private": _flag("private", col("unresolved_flags").str.contains("privatevenue")),
    },
)


def _tag(key: str) -> pl.Expr:
    return pl.coalesce(f"tags.{key}", key).replace(["no", "NULL", "nan"], [None] * 3)


def _pair(key: str) -> pl.Expr:
    """The key gives the meaning: tourism=apartment is no home, and building=apartments is."""
    return f"{key}=" + _tag(key).str.replace_all(";", f";{key}=")


_OSM_KEYS = (
    *("amenity", "shop", "tourism", "leisure", "historic", "craft", "office", "healthcare"),
    *("club", "natural", "aeroway", "railway", "public_transport", "highway", "man_made"),
)
# A restaurant on the ground floor of flats is tagged as both, so these count only when alone.
_OSM_CATEGORIES = _joined(*map(_pair, _OSM_KEYS), "category").fill_null(
    _joined(*map(_pair, ["building", "landuse", "place"]))
)
_OSM_FORMER = _joined(
    *(_tag(f"{was}:{key}") for was in ("disused", "was") for key in _OSM_KEYS[:4])
)
_OSM_CUISINES = pl.when(_tag("amenity") == "restaurant").then(
    _tag("cuisine").str.extract(r"^[a-z_;]+$", 0).str.replace_all(r"(\w+)", "${1}_restaurant")
)
_DIETS = "vegan", "vegetarian", "gluten_free", "halal", "kosher"
_OSM_TAGS = {diet: f"diet:{diet}" for diet in _DIETS} | {
    **{key: key for key in ("outdoor_seating", "takeaway", "delivery", "wheelchair")},
    "wifi": "internet_access",
}
_OSM_ID = pl.coalesce("@id", "osm_id", "osmid", "id")
_OSM_TYPE = pl.coalesce("@type", "osm_type", "element", "element_type", "type")
OPENSTREETMAP = Source(
    "OpenStreetMap",
    POIS,
    marks=(
        "@?id|osm_?id",
        r"@id|osm_?id|amenity|tags\..*",
        rf"(tags\.)?({'|'.join(_OSM_KEYS)}|building)",
    ),
    fields={
        # A node and a way may have the same number.
        "poi_id": pl.coalesce(
            _OSM_TYPE.str.extract("^(node|way|relation)$") + "/" + _OSM_ID.str.extract(r"^(\d+)$"),
            _OSM_ID,
        ),
        "name": pl.coalesce(_tag("name"), _tag("name:en"), _tag("brand")),
        "categories": _joined(_OSM_CATEGORIES.fill_null(_OSM_FORMER), _OSM_CUISINES),
        "lat": pl.coalesce("lat", "@lat", "center.lat", "bounds.minlat"),
        "lon": pl.coalesce("lon", "@lon", "center.lon", "bounds.minlon"),
        "tags": _joined(
            _tag("cuisine").str.to_lowercase(),
            _tag("sport"),
            *_named({k: _tag(key).is_in(["yes", "only", "wlan"]) for k, key in _OSM_TAGS.items()}),
        ),
        "chain": _tag("brand"),
        "opening_hours": _tag("opening_hours"),
        "closed": (
            pl.any_horizontal(_tag(key) == "yes" for key in ("disused", "abandoned"))
            | _tag("opening_hours").is_in(["closed", "off"])
            | _OSM_FORMER.is_not_null() & _joined(*map(_tag, _OSM_KEYS)).is_null()
        ).fill_null(False),
        "private": pl.when((_tag("access") == "private") | _tag("private").is_not_null()).then(
            ~_tag("private").str.contains("(?i)^(false|0)$").fill_null(False)
        ),
    },
    ignored=("category", "price", "region", "attributes", "ends_at", "deleted"),
    left_out={
        "with no name or category, such as the corners of a building": pl.all_horizontal(
            each.is_null() for each in (_tag("name"), _OSM_CATEGORIES, _OSM_FORMER)
        )
    },
)


def _yelp(parent: str, key: str) -> pl.Expr:
    """Yelp's objects are flattened, JSON, or as Python prints them."""
    printed = col(parent).str.extract(rf"""['"]{key}['"]: *([^,}}]*)""")
    return col(f"{parent}.{key}").fill_null(printed).str.replace_all(r"""u'|['"]""", "")


_DAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
_YELP_TAGS = {
    **{"outdoor_seating": "OutdoorSeating", "takeaway": "RestaurantsTakeOut", "wifi": "WiFi"},
    **{"delivery": "RestaurantsDelivery", "wheelchair": "WheelchairAccessible"},
}
YELP = Source(
    "Yelp businesses",
    POIS,
    marks=("business_id", r"is_open|review_count"),
    fields={
        "closed": pl.coalesce("is_open", "open")
        .str.to_lowercase()
        .replace(["0", "1", "false", "true"], [*"ynyn"]),
        "price": _yelp("attributes", "RestaurantsPriceRange2"),
        # After a semicolon, a day would cut off the night before it.
        "opening_hours": _joined(*(f"{d[:2]} " + _yelp("hours", d) for d in _DAYS), separator=", ")
        .str.replace_all(r"\b(\d)\b", "0$1")
        .str.replace_all("-00:00", "-24:00"),
        "tags": _joined(
            *_named(
                {
                    name: _yelp("attributes", key).is_in(["True", "true", "free", "paid"])
                    for name, key in _YELP_TAGS.items()
                }
            )
        ),
    },
    ignored=("category", "attributes"),
    # Every grocer is also under Food, and every chemist under Shopping.
    broad=("Food", "Shopping", "Active Life"),
)

SWARM = Source(
    "Swarm check-ins",
    CHECKINS,
    marks=("createdAt", "timeZoneOffset", r"venue\.id"),
    fields={
        "poi_id": col("venue.id"),
        "name": col("venue.name"),
        "categories": col("venue.categories"),
        "lat": pl.coalesce("venue.location.lat", "lat"),
        "lon": pl.coalesce("venue.location.lng", "lng"),
    },
    ignored=("kind", "attributes"),
    left_out={"with no venue, such as shouts": col("venue.id").is_null()},
    utc=True,
)


def spelling(name: str) -> str:
    """Ignores letter case, and what stands between words."""
    return re.sub("[ -]", "_", name.lower())


def recognise(records: RecordType, header: list[str]) -> Source:
    names = list(map(spelling, header))
    for source in OVERTURE, FOURSQUARE, YELP, OPENSTREETMAP, SWARM:
        marked = (any(re.fullmatch(mark, name, re.I) for name in names) for mark in source.marks)
        if source.records is records and all(marked):
            return source
    return Source("", records, (), {})
