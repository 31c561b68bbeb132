"""Writes a made-up city and its check-ins, in the plain CSV layouts."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from wherenext.app.demo.details import COLUMNS, choose_details
from wherenext.app.demo.people import People
from wherenext.app.demo.streets import NEIGHBOURHOODS, sample_sites, to_degrees
from wherenext.app.demo.venues import CATEGORIES, choose_categories, choose_names

DAYS = 70


def write_city(
    folder: Path,
    *,
    seed: int = 0,
    users: int = 600,
    places: int = 1800,
    until: date = date(2025, 6, 2),
) -> tuple[Path, Path]:
    """Returns the files of check-ins and of places. The last check-in is the day before `until`.

    Users are `user1`, `user2`, ... and places `p1`, `p2`, ...; a city needs at least two places.
    """
    rng = np.random.default_rng(seed)
    sites, neighbourhoods = sample_sites(rng, places)
    categories = choose_categories(rng, neighbourhoods)
    lat, lon = to_degrees(sites)
    kinds, names = [CATEGORIES[code] for code in categories], choose_names(rng, categories)
    details = choose_details(np.random.default_rng(seed), kinds, names)
    pois = (
        (
            f"p{row + 1}",
            kinds[row].name,
            round(lat[row], 6),
            round(lon[row], 6),
            NEIGHBOURHOODS[area].name,
            *more,
        )
        for row, (area, more) in enumerate(zip(neighbourhoods, details, strict=True))
    )
    checkins = _checkins(People(rng, users, sites, categories), until)
    folder.mkdir(parents=True, exist_ok=True)
    return (
        _write(folder / "checkins.csv", ("user_id", "poi_id", "timestamp"), checkins),
        _write(folder / "pois.csv", ("poi_id", "category", "lat", "lon", "region", *COLUMNS), pois),
    )


def _checkins(people: People, until: date) -> Iterator[tuple[str, str, str]]:
    for days_ago in range(DAYS, 0, -1):
        day = until - timedelta(days=days_ago)
        for users, places, seconds in people.live(day.weekday()):
            times = np.datetime_as_string(np.datetime64(day, "s") + seconds, timezone="UTC")
            for time, user, place in sorted(zip(times.tolist(), users, places, strict=True)):
                yield f"user{user + 1}", f"p{place + 1}", time


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
    return path
