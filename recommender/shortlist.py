"""Candidates with their features: what a ranker orders, and what it is fitted on."""

from typing import NamedTuple

import numpy as np

from recommender.candidates import find_candidates
from recommender.catalogue import Catalogue
from recommender.features import compute_features
from recommender.gravity import Anchor
from recommender.history import History
from recommender.links import Links, links_to
from recommender.model import Model
from recommender.person import Person, person_of
from recommender.ranker import Ranker
from recommender.reasons import explain


class Shortlist(NamedTuple):
    person: Person
    pois: np.ndarray
    links: Links
    features: np.ndarray  # [features, pois]


class Shortlister:
    """For one thread at a time, since every kernel works in the same scratch array."""

    def __init__(self, catalogue: Catalogue, model: Model) -> None:
        self.catalogue = catalogue
        self.model = model
        self._scratch = np.zeros(len(model.poi_vectors), np.uint32)

    def person(self, history: History) -> Person:
        if len(self._scratch) < len(self.catalogue):
            self._scratch = np.zeros(2 * len(self.catalogue), np.uint32)
        return person_of(history, self.model, self._scratch)

    def shortlist(
        self,
        history: History,
        eligible: np.ndarray,
        anchor: Anchor | None = None,
        at: float | None = None,
    ) -> Shortlist:
        person = self.person(history)
        pois = find_candidates(person, eligible, anchor, self.catalogue, self.model, self._scratch)
        return self.describe(person, pois, at)

    def describe(self, person: Person, pois: np.ndarray, at: float | None) -> Shortlist:
        model, scratch = self.model, self._scratch
        links = Links(*links_to(pois, person.pois, *model.neighbours, scratch))
        features = compute_features(person, pois, links, self.catalogue, model, scratch, at)
        return Shortlist(person, pois, links, features)

    def explain(
        self, shortlist: Shortlist, ranker: Ranker, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return explain(rows, *shortlist, ranker, self.catalogue, self.model)
