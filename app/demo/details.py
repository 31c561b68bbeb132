"""Opening hours, tags, prices and chains for the made-up city's places."""

from collections.abc import Iterator

import numpy as np

from wherenext.app.demo.venues import Category

# By the first of a category's occasions. They cover the hours at which people go.
_HOURS = {
    "morning": ("06:00-16:00", "Mo-Fr 06:00-18:00; Sa-Su 08:00-17:00", "06:30-15:30"),
    "lunch": ("11:00-22:00", "11:00-15:00,17:00-22:30", "Su-Th 11:00-22:00; Fr-Sa 11:00-01:00"),
    "dinner": ("17:00-23:00", "16:00-24:00", "Su-Th 17:00-23:00; Fr-Sa 17:00-02:00"),
    "night": ("18:00-02:00", "Su-Th 18:00-01:00; Fr-Sa 18:00-04:00"),
    "day": ("09:00-18:00", "Tu-Su 10:00-17:00", "10:00-19:00"),
    "exercise": ("05:00-22:00", "24/7"),
}
_OTHER_HOURS = {"Park": "24/7", "Cinema": "10:00-24:00", "Swimming Pool": "05:00-20:00"}
_TAGS = {
    "morning": ("wifi", "vegan", "terrace", "dog friendly"),
    "lunch": ("vegan", "terrace", "takeaway", "gluten free"),
    "dinner": ("vegan", "terrace", "gluten free", "dog friendly"),
    "night": ("live music", "terrace", "dancing"),
    "day": ("step free", "for children"),
    "exercise": ("showers", "classes"),
}
_CHAINS = {"Coffee Shop": "Daybreak Coffee", "Pizzeria": "Slice Union", "Gym": "Steady Fitness"}
COLUMNS = ("name", "chain", "price", "tags", "opening_hours")


def choose_details(
    rng: np.random.Generator, categories: list[Category], names: list[str]
) -> Iterator[tuple[object, ...]]:
    """The COLUMNS of each place. A branch of a chain takes the chain's name."""
    for category, name in zip(categories, names, strict=True):
        occasion = category.occasions.split()[0]
        if occasion not in _HOURS:
            yield name, None, None, None, None
            continue
        chain = _CHAINS.get(category.name) if rng.random() < 0.25 else None
        price = 1 + rng.binomial(3, 0.35) if occasion not in ("day", "exercise") else None
        tags = ";".join(tag for tag in _TAGS[occasion] if rng.random() < 0.25)
        hours = _OTHER_HOURS.get(category.name) or rng.choice(_HOURS[occasion])
        yield chain or name, chain, price, tags, hours
