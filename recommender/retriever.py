"""Candidates with their features: what a ranker orders, and what it is fitted on."""

from typing import NamedTuple

import numpy as np

from wherenext.recommender.candidates import find_candidates
from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.features.group import Inputs
from wherenext.recommender.features.registry import compute_features
from wherenext.recommender.model import Model
from wherenext.recommender.neighbours import NeighbourMatrix, links_to
from wherenext.recommender.popularity import Anchor
from wherenext.recommender.profile import UserProfile, profile_of
from wherenext.recommender.types import History


class Candidates(NamedTuple):
    profile: UserProfile
    pois: np.ndarray
    links: NeighbourMatrix
    features: np.ndarray  # [features, pois]


class Retriever:
    """Finds candidates and their features. For one thread at a time: it has one scratch array."""

    def __init__(self, catalogue: Catalogue, model: Model) -> None:
        self.catalogue = catalogue
        self.model = model
        self._scratch = np.zeros(len(model.poi_vectors), np.uint32)

    def profile(self, history: History) -> UserProfile:
        if len(self._scratch) < len(self.catalogue):
            self._scratch = np.zeros(2 * len(self.catalogue), np.uint32)
        model = self.model
        return profile_of(
            history, model.user_keys, model.user_vectors, model.poi_vectors, self._scratch
        )

    def retrieve(
        self,
        history: History,
        eligible: np.ndarray,
        anchor: Anchor | None = None,
        at: float | None = None,
        open_at: float | None = None,
    ) -> Candidates:
        profile = self.profile(history)
        pois = find_candidates(
            profile, eligible, anchor, self.catalogue, self.model, self._scratch, open_at
        )
        return self.describe(profile, pois, at)

    def describe(self, profile: UserProfile, pois: np.ndarray, at: float | None) -> Candidates:
        model, scratch = self.model, self._scratch
        links = NeighbourMatrix(*links_to(pois, profile.pois, *model.neighbours, scratch))
        inputs = Inputs(
            profile, pois, links, self.catalogue, model.poi_vectors, model.tables, scratch, at
        )
        return Candidates(profile, pois, links, compute_features(inputs))
