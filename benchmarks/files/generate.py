"""Writes large, skewed check-in data: python -m benchmarks.files.generate DIR [--scale 0.1].

City sizes, places' popularity and users' activity all have long tails. People go back to their
favourites, find new places mostly in two neighbourhoods of their city, and sometimes travel.
"""

from pathlib import Path

import numpy as np
import polars as pl
import typer

CHECKINS, USERS, PLACES, CITIES = 12_000_000, 250_000, 325_000, 200
PLACES_PER_NEIGHBOURHOOD = 150
REVISIT_SHARE = 0.4
# Where a first visit is: near home, near work, anywhere in the city, anywhere at all.
REACH_SHARES = (0.4, 0.25, 0.3, 0.05)
START, DAYS = np.datetime64("2022-01-01", "s"), 730
CATEGORIES = (
    *("Restaurant", "Café", "Bar", "Home (private)", "Office", "Shop", "Park", "Gym", "Bakery"),
    *("Station", "Supermarket", "Pizza Place", "Hotel", "Museum", "Cinema", "Bookstore"),
    *("Nightclub", "Theatre", "Library", "Market", "Gallery", "Stadium", "Beach", "Zoo"),
)


def write_data(folder: Path, scale: float = 1.0, seed: int = 0, *, ids: bool = False) -> None:
    """Writes checkins.csv, in order of time, and pois.csv. `ids` adds random checkin_ids."""
    rng = np.random.default_rng(seed)
    places = _places(rng, round(PLACES * scale), max(1, round(CITIES * scale**0.5)))
    user, place = _visits(rng, places, round(USERS * scale), round(CHECKINS * scale))
    hour = rng.normal(8 + places["kind"].to_numpy()[place] * 5 % 14, 2).clip(0, 23.99)
    seconds = rng.integers(DAYS, size=len(user)) * 86400 + (hour * 3600).astype(np.int64)
    checkins = pl.LazyFrame(
        {"user": user, "place": place, "time": (START + seconds).astype("datetime64[ms]")}
    )
    folder.mkdir(parents=True, exist_ok=True)
    checkins.sort("time", "user", "place").select(
        user_id=pl.format("u{}", "user"),
        poi_id=pl.format("p{}", pl.lit(places["number"]).gather(pl.col("place"))),
        timestamp="time",
        **{"checkin_id": pl.Series(rng.bytes(18).hex() for _ in user)} if ids else {},
    ).sink_csv(folder / "checkins.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ")
    places.sort("number").select(
        poi_id=pl.format("p{}", "number"),
        name=pl.format("{} {}", "category", "number"),
        category="category",
        lat="lat",
        lon="lon",
    ).write_csv(folder / "pois.csv", float_precision=6)


def long_tail(rng: np.random.Generator, choices: int, size: int) -> np.ndarray:
    weights = np.arange(1, choices + 1) ** -0.9
    return rng.choice(choices, size, p=weights / weights.sum())


def _places(rng: np.random.Generator, count: int, cities: int) -> pl.DataFrame:
    """Sorted by city and neighbourhood. `number` is the id, which tells nothing of either."""
    city = np.sort(long_tail(rng, cities, count))
    hood = np.unique(
        city * count + np.arange(count) // PLACES_PER_NEIGHBOURHOOD, return_inverse=True
    )[1]
    centre = rng.uniform((-40, -175), (60, 175), (cities, 2))[city]
    position = centre + rng.normal(0, 0.05, (count, 2))[hood] + rng.normal(0, 0.005, (count, 2))
    kind = long_tail(rng, len(CATEGORIES), count)
    return pl.DataFrame(
        {
            "number": rng.permutation(count),
            "city": city,
            "hood": hood,
            "kind": kind,
            "category": np.array(CATEGORIES)[kind],
            "lat": position[:, 0],
            "lon": position[:, 1],
        }
    )


def _visits(
    rng: np.random.Generator, places: pl.DataFrame, users: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    city, hood = places["city"].to_numpy(), places["hood"].to_numpy()
    appeal = np.concatenate([[0], rng.lognormal(0, 1.5, places.height).cumsum()])

    def span(group: np.ndarray, place: np.ndarray) -> np.ndarray:
        return np.stack([group.searchsorted(group[place], side) for side in ("left", "right")])

    def draw(spans: np.ndarray) -> np.ndarray:
        return appeal.searchsorted(rng.uniform(appeal[spans[0]], appeal[spans[1]]), "right") - 1

    home = rng.integers(places.height, size=users)
    work = draw(span(city, home))
    world = span(np.zeros_like(city), home)
    spans = np.stack([span(hood, home), span(hood, work), span(city, home), world], axis=1)

    activity = rng.lognormal(0, 1.2, users)
    counts = 1 + rng.multinomial(count - users, activity / activity.sum())
    user = np.repeat(np.arange(users), counts)
    place = draw(spans[:, rng.choice(4, count, p=REACH_SHARES), user])
    first_row = (counts.cumsum() - counts)[user]
    favourite = first_row + (rng.random(count) ** 4 * counts[user]).astype(np.int64)
    return user, np.where(rng.random(count) < REVISIT_SHARE, place[favourite], place)


if __name__ == "__main__":
    typer.run(write_data)
