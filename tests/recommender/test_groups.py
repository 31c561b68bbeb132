"""Categories and names are understood, whichever system or language they come from."""

import time
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wherenext.recommender.groups import (
    TREATMENTS,
    facets,
    is_placeholder,
    leaf,
    normalize,
    read_category,
    read_name,
)


def cases(table: dict[str, str]) -> list[tuple[str, str]]:
    return [(text.strip(), key) for key, texts in table.items() for text in texts.split("|")]


CATEGORIES = cases(
    {
        "restaurant": """Pizza Place | amenity=fast_food | thai_restaurant | Restaurants | Thai
            | American (New) | Dining and Drinking > Restaurant > Thai Restaurant | Sushi Bar
            | Steak House | Food:Unheard Of | Other - Food | Schnellimbiss | Restaurante chino
            | Lokantası | ラーメン屋 | 川菜馆 | 한식당 | مطعم | ร้านอาหารไทย
            | Nhà hàng | Rumah Makan""",
        "cafe": """Food:Coffee Shop | Café | Juice Bar | Coffee House | Coffee & Tea | Salon de thé
            | Dining and Drinking > Cafe, Coffee, and Tea House > Tea Room | coffeeShop
            | Кофейня | 喫茶店 | Piekarnia | Quán cà phê""",
        "nightlife": "Hotel Bar | Bars | Public House | night_club | Eckkneipe | Bar à vin | 酒吧",
        "culture": "Opera House | art_museum | Kunstmuseum | Musée d'art | 美術館 | संग्रहालय",
        "entertainment": "Movie Theater | Pool Hall | tourism=zoo | Theme Park | Кинотеатр",
        "sight": "Plaza | Monument / Landmark | historic=wreck | Mirador | Historic Site",
        "outdoors": "Dog Run | Parks & Outdoors:Beach | leisure=park | 公園 | Pantai",
        "sport": "Gym / Fitness Center | Tennis Court | Golf | Soccer Field | Fitnessstudio",
        "shop": """Home Goods Store | Furniture / Home Store | Home & Garden | Golf Shop
            | shop=fishing | Librairie | Tienda de ropa | Retail > Unheard Of""",
        "wellness": "Day Spas | amenity=public_bath | 温泉",
        "transit": """Airport Gate | Airport Lounge | Car Park | Moving Target | highway=bus_stop
            | Hauptbahnhof | Parking de l'hôtel | Estación de autobuses | 駅 | 지하철역""",
        "road": "Bridge | Tunnel | highway=residential | Toll Plaza",
        "area": "Neighborhood | City | administrative_area_level_1 | Stadtteil",
        "work": "Home / Work / Other:Corporate / Office | Business Park | Building | Biuro",
        "education": "College Cafeteria | Medical School | Universidad | 大学",
        "lodging": "Guest House | Bed & Breakfast | tourism=apartment | Ferienwohnung | 酒店",
        "supplies": "Health Food Store | shop=convenience | Beer, Wine & Spirits | コンビニ",
        "service": "Home Services | Animal Hospital | Nail Bar | Real Estate Agency | Банкомат",
        "civic": "City Hall | Hôtel de ville | Fire Station | Housing Authority",
        "health": """Doctor's Office | Drugstore / Pharmacy | Neuro-Otologist | Zahnarztpraxis
            | Health and Medicine > Unheard Of Service | Hastanesi | Rumah Sakit | 歯科医院""",
        "worship": "place_of_worship | Religious Organizations | Église | مسجد | วัด",
        "sensitive": "Funeral Home | Law Office | Strip Club | Grundschule | Adult Entertainment",
        "home": """Home (private) | Home | Private home | Private residence | Residence
            | Residential Building | Residential Building (Apartment / Condo) | Apartment or Condo
            | Home(private) | RESİDENCE | Housing Development | College Residence Hall | Dorm
            | Home / Work / Other:Home | building=house | apartments | detached | residential
            | [Community and Government > Residential Building > Apartment or Condo]
            | Friend's House | Bar, Home (private) | Wohnung | Wohngebäude | Zuhause (privat)
            | Maison individuelle | Casa (privada) | Vivienda | Woonhuis | Dom | Ev (özel)
            | Жилой дом | Rumah | 自宅 | 住宅区 | 아파트 | منزل | घर | บ้าน | Nhà riêng""",
        "unknown": "Zorblax | Other | nan | point_of_interest",
    }
)


@pytest.mark.parametrize(("category", "group"), CATEGORIES)
def test_a_category_falls_in_its_group(category: str, group: str):
    assert read_category(category).group == group


def test_every_group_has_an_example_and_an_unknown_category_stays_listed():
    assert {group for _, group in CATEGORIES} == set(TREATMENTS)
    assert TREATMENTS["unknown"] == "discover"


def test_the_first_known_of_several_categories_decides_and_all_can_be_filtered():
    meaning = read_category("Zorblax; Art Gallery, Event Space")
    assert meaning.group == "culture"
    assert {"art gallery", "event space"} <= meaning.labels


@pytest.mark.parametrize(
    ("category", "wanted"),
    cases(
        {
            "Restaurants": "Thai Restaurant | thai_restaurant | Pizza Place | Steakhouse | Diner",
            "Restaurant": "Burger Joint | Mexican | Ristorante",
            "Bar": "Wine Bar | Dive Bar | Hotel Bar | Pub",
            "Museum": "Art Museum | Musée",
            "Thai": "Thai Restaurant | Food:Thai",
            "American Restaurant": "New American Restaurant",
            "cafe": "Café | Coffee Shop",
            "Food": "Food:Coffee Shop",
            "Zorblax": "zorblax",
        }
    ),
)
def test_a_filter_matches_narrower_categories(category: str, wanted: str):
    assert normalize(wanted) in read_category(category).labels


@pytest.mark.parametrize(
    ("category", "wanted"),
    cases(
        {
            "Bar": "Juice Bar | Salad Bar | Sushi Bar | Barbershop",
            "Park": "Parking | Car Park | Business Park",
            "Shop": "Coffee Shop",
            "Hotel": "Hotel Bar",
            "Home": "Home Goods Store | Home / Work / Other:Corporate / Office",
        }
    ),
)
def test_a_filter_ignores_look_alikes(category: str, wanted: str):
    assert normalize(wanted) not in read_category(category).labels


def test_kindred_categories_share_a_facet_that_their_group_does_not():
    vegan, salad, steak = (
        facets(read_category(name).labels)
        for name in ("vegan_restaurant", "Salad Place", "Steakhouse")
    )
    assert vegan & salad and not vegan & steak


@pytest.mark.parametrize("category", ["Gay Bar", "Clinic", "Home", "Mosque", "Gifts, Pharmacy"])
def test_revealing_categories_are_discreet(category: str):
    assert read_category(category).discreet


@pytest.mark.parametrize("category", ["Wine Bar", "Airport", "Food Court", "Health Food Store"])
def test_ordinary_categories_are_not_discreet(category: str):
    assert not read_category(category).discreet


@pytest.mark.parametrize(
    "text", [None, "", " - ", "nan", "N/A", "Other", "establishment, point_of_interest", "その他"]
)
def test_a_placeholder_is_recognised(text: str | None):
    assert is_placeholder(text)


@pytest.mark.parametrize("text", ["Pizza Place", "Food:Other", "Zorblax", "Building"])
def test_a_real_category_is_no_placeholder(text: str):
    assert not is_placeholder(text)


def test_a_catch_all_is_a_placeholder_that_keeps_a_group_to_fall_back_on():
    assert is_placeholder("Other Great Outdoors")
    assert read_category("Other Great Outdoors").group == "outdoors"


@pytest.mark.parametrize(
    ("category", "last"),
    [
        ("Food:Coffee Shop", "Coffee Shop"),
        ("[Retail > Bookstore]", "Bookstore"),
        ("amenity=cafe", "cafe"),
        ("Gym / Fitness Center", "Gym / Fitness Center"),
    ],
)
def test_a_leaf_is_the_last_segment_as_spelled(category: str, last: str):
    assert leaf(category) == last


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Bakeries", "bakery"),
        ("Movies", "movie"),
        ("Churches", "church"),
        ("Buses", "bus"),
        ("Straße", "STRASSE"),
        ("FIRIN", "fırın"),
        ("Ｃａｆé", "cafe"),
        ("ﾊﾞｰ", "バー"),
        ("iceCream_shop", "Ice-Cream Shop"),
    ],
)
def test_spellings_of_one_word_normalise_alike(one: str, other: str):
    assert normalize(one) == normalize(other)


@pytest.mark.parametrize(("one", "other"), [("バス", "パス"), ("किला", "कल"), ("ป่า", "ปา")])
def test_marks_that_change_a_word_are_kept(one: str, other: str):
    assert normalize(one) != normalize(other)


@pytest.mark.parametrize(
    ("name", "group"),
    cases(
        {
            "transit": """Northfield Airport | Terminal 2 at ZRH | Gate B12 | Elm Street Station
                | Gare de Lyon | Museum Station | 新宿駅""",
            "road": "Harbour Tunnel | Coast Highway | 12th Avenue",
            "area": "Springfield, IL",
            "work": "Initech HQ | Initech, Inc.",
            "lodging": "Hotel Aurora | The Aurora Hotel",
            "service": "Riverside Savings Bank",
            "health": "Mercy Hospital | Smile Dental Care | Corner Pharmacy",
            "worship": "Church of the Holy Name",
            "sensitive": "Oakwood High School",
            "home": "Bob's Apartment | My House | Home | Casa de Ana | Ann's House | 14 Elm Street",
            "cafe": "Union Square Cafe | Station Coffee Shop | Waffle House",
            "nightlife": "Church Street Tavern | The Apartment Bar",
            "unknown": "Home Depot | Bell House | Terminal 5 | Joe's Place | Spice Temple | 吉野家",
        }
    ),
)
def test_a_name_is_a_hint_only_when_it_is_plain(name: str, group: str):
    assert read_name(name).group == group


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text() | st.text("aeisuxchbp'’ _AİSßé:,()"))
def test_any_text_can_be_read_and_normalising_twice_changes_nothing(text: str):
    assert normalize(normalize(text)) == normalize(text)
    assert {read_category(text).group, read_name(text).group} <= set(TREATMENTS)
    assert leaf(text) in text
    is_placeholder(text)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from([case for case in CATEGORIES if case[0] != "coffeeShop"]),
    st.sampled_from([str.upper, str.lower, str.title]),
    st.sampled_from([" ", "_", "-", "  "]),
    st.sampled_from(["NFC", "NFD"]),
)
def test_spelling_never_changes_the_group(case, recase, separator, form):
    category, group = case
    text = unicodedata.normalize(form, recase(category).replace(" ", separator))
    assert read_category(text).group == group


@pytest.mark.parametrize("unit", ["a", "a ", "1 ", "(", "bar ", "a>", "a,", "家", "a's ", "é"])
def test_a_long_text_is_read_quickly(unit: str):
    text = unit * (1000 // len(unit))
    start = time.process_time()
    read_category(text)
    read_name(text)
    assert time.process_time() - start < 0.1
