"""People with a home, a job and tastes, and where they check in day by day."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wherenext.app.demo.venues import CATEGORIES


class Step(NamedTuple):
    occasion: str
    hour: float
    chance: float  # that an average person checks in
    near: str  # "home", "work", "haunt" or "last"


_WEEKDAY = (
    Step("exercise", 6.8, 0.08, "home"),
    Step("morning", 7.8, 0.2, "home"),
    Step("commute", 8.4, 0.08, "home"),
    Step("work", 9.1, 0.2, "work"),
    Step("lunch", 12.7, 0.25, "work"),
    Step("dinner", 19.0, 0.12, "haunt"),
    Step("night", 21.0, 0.1, "last"),
    Step("home", 22.8, 0.08, "home"),
)
_WEEKEND = (
    Step("morning", 9.8, 0.22, "home"),
    Step("day", 11.5, 0.3, "haunt"),
    Step("lunch", 13.2, 0.22, "last"),
    Step("day", 15.2, 0.3, "last"),
    Step("dinner", 19.3, 0.25, "haunt"),
    Step("night", 21.3, 0.25, "last"),
    Step("home", 23.1, 0.08, "home"),
)
_WALK_KM = 0.25
_RETURN_CHANCE = 0.4
_STYLES = 4


class People:
    def __init__(
        self, rng: np.random.Generator, count: int, sites: np.ndarray, categories: np.ndarray
    ) -> None:
        self.rng, self.sites, self.categories = rng, sites, categories
        self.options = {
            step.occasion: np.flatnonzero(
                np.array([step.occasion in kind.occasions.split() for kind in CATEGORIES])[
                    categories
                ]
            )
            for step in _WEEKDAY + _WEEKEND
        }
        scenes, scene_of = np.unique([kind.scene for kind in CATEGORIES], return_inverse=True)
        self.liking = np.log(rng.dirichlet(np.full(len(scenes), 0.35), count) + 0.01)[:, scene_of]
        # What a category does not tell, such as price and noise: only other visitors reveal it.
        self.style = rng.normal(0, 0.8, (count, _STYLES))
        self.place_style = rng.normal(0, 0.6, (len(sites), _STYLES))
        self.quality = rng.normal(0, 0.7, len(sites))
        self.keenness = rng.lognormal(-0.15, 0.5, count).clip(max=2.5)
        self.anchors = {
            "home": rng.choice(self.options["home"], count),
            "work": rng.choice(self.options["work"], count),
            "haunt": rng.choice(len(sites), count),
        }
        self.usual = {occasion: np.full(count, -1) for occasion in self.options}

    def live(self, weekday: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """One day's check-ins, step by step: people, places and seconds since midnight."""
        rng = self.rng
        last = self.anchors["last"] = self.anchors["home"].copy()
        # People log a whole day out or none of it, so that one check-in tells of the next.
        logging = rng.random(len(last)) < 0.4 * self.keenness
        for step in _WEEKDAY if weekday < 5 else _WEEKEND:
            people = np.flatnonzero(logging & (rng.random(len(last)) < 2.2 * step.chance))
            if len(self.options[step.occasion]) == 0:
                continue
            places = last[people] = self._choose(people, step)
            hours = step.hour + rng.uniform(-0.3, 0.3, len(people))
            yield people, places, (hours * 3600).astype(np.int64)

    def _choose(self, people: np.ndarray, step: Step) -> np.ndarray:
        anchor = self.anchors[step.near][people]
        if step.occasion in ("home", "work"):
            return anchor
        options = self.options[step.occasion]
        km = np.linalg.norm(self.sites[anchor, None] - self.sites[options], axis=2)
        appeal = (
            self.liking[people][:, self.categories[options]]
            + self.style[people] @ self.place_style[options].T
            + self.quality[options]
            - 3 * np.log1p((km / _WALK_KM) ** 1.5)
        )
        fresh = options[(appeal + self.rng.gumbel(size=appeal.shape)).argmax(axis=1)]
        usual = self.usual[step.occasion]
        usual[people] = np.where(usual[people] < 0, fresh, usual[people])
        return np.where(self.rng.random(len(people)) < _RETURN_CHANCE, usual[people], fresh)
