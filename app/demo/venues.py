"""What stands on each site: its category and its name."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from wherenext.app.demo.streets import NEIGHBOURHOODS


class Category(NamedTuple):
    name: str
    share: float
    scene: str  # the taste that it appeals to
    occasions: str  # when people go, as in `people`
    names: str  # patterns, split at "|"


HOME = Category("Home (private)", 14, "home", "home", "Home")
OFFICE = Category("Office", 4, "work", "work", "{} Labs|{} Insurance|{} Logistics|{} Partners")
TRANSIT = Category("Tram Stop", 2.5, "work", "commute", "{} Street Stop|{} Cross Stop")
CATEGORIES = (
    HOME,
    OFFICE,
    TRANSIT,
    Category("Coffee Shop", 8, "books", "morning day", "{} Coffee|{} Roasters|{} Espresso"),
    Category("Bakery", 4, "family", "morning lunch", "{} Bakery|{} & Rye|{} Bakehouse"),
    Category("Café", 5, "culture", "morning lunch", "Café {}|The {} Café|{} Tea Rooms"),
    Category("Juice Bar", 2, "sport", "morning lunch", "{} Juice|{} Greens"),
    Category("Deli", 4, "outdoors", "morning lunch", "{} Deli|{} Sandwiches|The {} Larder"),
    Category("Noodle Bar", 4, "books", "lunch dinner", "{} Ramen|{} Noodles|{} Dumplings"),
    Category("Pizzeria", 4, "family", "lunch dinner", "{} Pizza|{} Slice|Pizzeria {}"),
    Category("Taqueria", 3, "night", "lunch dinner", "{} Tacos|Cantina {}"),
    Category("Seafood", 3, "dining", "lunch dinner", "{} Oyster House|{} Fish Bar"),
    Category("Bistro", 5, "dining", "dinner", "{} Kitchen|The {} Table|Bistro {}"),
    Category("Wine Bar", 3, "dining", "night", "{} Cellars|{} & Vine"),
    Category("Pub", 5, "outdoors", "dinner night", "The {} Arms|The {} Inn|The Old {}"),
    Category("Cocktail Bar", 3, "night", "night", "The {} Room|Bar {}"),
    Category("Music Venue", 2.5, "night", "night", "{} Hall|{} Jazz Club|{} Ballroom"),
    Category("Theatre", 1.5, "culture", "night", "{} Playhouse|The {} Theatre"),
    Category("Cinema", 1.2, "books", "day night", "{} Picturehouse|The {} Cinema"),
    Category("Museum", 1.5, "culture", "day", "{} House Museum|The {} Collection"),
    Category("Art Gallery", 2.5, "culture", "day", "{} Gallery|{} Print Studio"),
    Category("Bookstore", 3, "books", "day", "{} Books|{} & Quill"),
    Category("Record Shop", 1.5, "night", "day", "{} Records|{} Vinyl"),
    Category("Market", 2.5, "dining", "day", "{} Market|{} Food Hall"),
    Category("Park", 4, "outdoors", "day exercise", "{} Park|{} Gardens|{} Green"),
    Category("Playground", 2, "family", "day", "{} Playground|{} Play Park"),
    Category("Ice Cream Shop", 2, "family", "day", "{} Gelato|{} Creamery"),
    Category("Gym", 3, "sport", "exercise", "{} Fitness|{} Boxing Club|{} Climbing"),
    Category("Yoga Studio", 1.5, "sport", "exercise", "{} Yoga|{} Pilates"),
    Category("Swimming Pool", 1, "sport", "day exercise", "{} Lido|{} Baths"),
)
_WORDS = """
    Acorn Amber Anchor Anvil Apricot Aspen Atlas Badger Barley Bellwether Birch Bluebell Bramble
    Brass Canal Candle Capstan Cedar Chestnut Cinder Clover Cobalt Comet Compass Copper Coral
    Cormorant Crescent Curlew Cypress Damson Dovetail Driftwood Ember Falcon Fennel Fern Ferry Fig
    Finch Flint Foxglove Gable Garnet Ginger Granary Halcyon Harbour Harvest Hazel Heron Indigo
    Ivy Juniper Kestrel Kiln Lantern Laurel Lighthouse Linden Magpie Maple Marigold Meridian Mill
    Mulberry Nettle Nightjar Nutmeg Oak Olive Orchard Osprey Otter Paper Pebble Pelican Pier
    Plover Poppy Quarry Quince Raven Rosemary Rowan Saffron Sail Salt Sandpiper Slate Sorrel
    Sparrow Starling Sundial Swift Tamarind Thistle Tide Topaz Velvet Walnut Wharf Willow Wren
"""


def choose_categories(rng: np.random.Generator, neighbourhoods: np.ndarray) -> np.ndarray:
    """Indexes into CATEGORIES. A neighbourhood has more of what it is known for."""
    odds = np.array(
        [
            [kind.share * (4 if kind.scene in area.scenes else 1) for kind in CATEGORIES]
            for area in NEIGHBOURHOODS
        ]
    )
    noise = rng.gumbel(size=(len(neighbourhoods), len(CATEGORIES)))
    chosen = (np.log(odds[neighbourhoods]) + noise).argmax(axis=1)
    # Even the smallest city has one of each, homes and offices first.
    chosen[: len(CATEGORIES)] = np.arange(min(len(CATEGORIES), len(chosen)))
    return chosen


def choose_names(rng: np.random.Generator, categories: np.ndarray) -> list[str]:
    """No name repeats until its category has run out of them."""
    pools = [
        rng.permutation(
            [pattern.format(word) for pattern in kind.names.split("|") for word in _WORDS.split()]
        )
        for kind in CATEGORIES
    ]
    used: Counter[int] = Counter()
    names = []
    for category in categories.tolist():
        names.append(str(pools[category][used[category] % len(pools[category])]))
        used[category] += 1
    return names
