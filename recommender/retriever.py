"""The first stage: a few hundred eligible places that are worth ranking, with their features."""

from typing import NamedTuple

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.features.group import Inputs
from wherenext.recommender.features.registry import compute_features
from wherenext.recommender.geo import NOWHERE, squared_chord, to_points
from wherenext.recommender.jit import kernel
from wherenext.recommender.likeness import likeness
from wherenext.recommender.model import Model
from wherenext.recommender.neighbours import NeighbourMatrix, expand, links_to
from wherenext.recommender.popularity import Anchor, nearest, popular_nearby
from wherenext.recommender.profile import UserProfile, profile_of
from wherenext.recommender.topk import top_k_unsorted
from wherenext.recommender.trends import Clock, Trends
from wherenext.recommender.types import History, Query

FROM_EMBEDDING = 80
FROM_NEIGHBOURS = 384
FROM_NEARBY = 100
FROM_NEAREST = 50
FROM_KINDRED = 60
FROM_COLD = 12
# With fewer candidates than this, as under a narrow filter, popular nearby places are added.
ENOUGH = 150
# A profile of fewer places says more by their kind than by their neighbours.
SHORT_PROFILE = 8
TRAVEL_KM = 100
# Someone who has been silent for longer has most likely gone home.
TRIP_SECONDS = 2 * 86_400


class Candidates(NamedTuple):
    profile: UserProfile
    pois: np.ndarray
    links: NeighbourMatrix
    features: np.ndarray  # [features, pois]


class Retriever:
    """For one thread at a time, since every kernel works in the same scratch array."""

    def __init__(self, catalogue: Catalogue, model: Model) -> None:
        self.catalogue, self.model = catalogue, model
        self.trends = Trends(model.tables["trends"], Clock(*model.clock.tolist()))
        self._scratch = np.zeros(len(model.poi_vectors), np.uint32)

    def profile(self, history: History) -> UserProfile:
        if len(self._scratch) < len(self.catalogue):
            self._scratch = np.zeros(2 * len(self.catalogue), np.uint32)
        self.trends.cover(len(self.catalogue))
        model = self.model
        vectors = model.user_keys, model.user_vectors, model.poi_vectors
        return profile_of(history, self.catalogue.public, *vectors, self._scratch)

    def retrieve(
        self,
        history: History,
        eligible: np.ndarray,
        query: Query,
        habits: bool = False,
        anchor: Anchor | None = None,
    ) -> Candidates:
        """`anchor` is where to look, if not around the query's position."""
        profile = self.profile(history)
        point = to_points(*query.position) if query.position else NOWHERE
        anchor = anchor or (Anchor(point) if query.position else None)
        pois = self._find(profile, eligible, anchor, query.open_at)
        return self.describe(profile, pois, point, np.nan if query.at is None else query.at, habits)

    def describe(
        self, profile: UserProfile, pois: np.ndarray, point: np.ndarray, at: float, habits: bool
    ) -> Candidates:
        model, scratch = self.model, self._scratch
        links = NeighbourMatrix(*links_to(pois, profile.pois, *model.neighbours, scratch))
        learned = model.poi_vectors, model.tables, self.trends
        inputs = Inputs(profile, pois, links, point, float(at), self.catalogue, *learned, scratch)
        return Candidates(profile, pois, links, compute_features(inputs, habits))

    def has_travelled(self, profile: UserProfile) -> bool:
        """Whether the last check-in is recent, and far from most of the user's places."""
        times, since = profile.history.times, self.trends.clock.until - TRIP_SECONDS
        return bool(len(times) and times[-1] > since) and _far_from_most(
            profile.pois, self.catalogue.points
        )

    def _find(
        self,
        profile: UserProfile,
        eligible: np.ndarray,
        anchor: Anchor | None,
        open_at: float | None,
    ) -> np.ndarray:
        """Never depends on how many places are asked for, so that pages continue one list."""
        catalogue, model, scratch = self.catalogue, self.model, self._scratch
        visitors, size = self.trends.visitors, len(profile.pois)
        around = anchor or Anchor(catalogue.points[profile.pois[0]] if size else NOWHERE)
        reached, pull = expand(profile.pois, profile.weights, *model.neighbours, eligible, scratch)
        sources = [
            self.by_embedding(profile),
            reached[top_k_unsorted(pull, FROM_NEIGHBOURS)],
            self.trends.trending,
            model.recently_popular,
            profile.pois,  # eligible only where revisits are, or if only liked
        ]
        if len(cold := catalogue.listing.cold):
            cold = cold[eligible[cold]]
            sources.append(nearest(around.point, catalogue, cold, FROM_COLD, open_at))
        found = catalogue.open_only(_distinct(np.concatenate(sources), eligible, scratch), open_at)
        if (
            not anchor
            and size >= SHORT_PROFILE
            and len(found) >= ENOUGH
            and not self.has_travelled(profile)
        ):
            return found

        pois, count = eligible.nonzero()[0], max(FROM_NEARBY, 2 * ENOUGH - len(found))
        sources = [found, popular_nearby(around, catalogue, pois, visitors, count, open_at)[0]]
        if anchor:
            sources.append(nearest(anchor.point, catalogue, pois, FROM_NEAREST, open_at))
        if 0 < size < SHORT_PROFILE:
            sources.append(self._kindred(profile, pois, around.point, open_at))
        return _distinct(np.concatenate(sources), eligible, scratch)

    def by_embedding(self, profile: UserProfile) -> np.ndarray:
        """Asks for more as the history grows, since the best tend to be the user's own places."""
        vector = profile.search_vector
        if not vector.any():
            return profile.pois[:0]
        found = self.model.index.search(vector, FROM_EMBEDDING + len(profile.pois) // 2)
        return found[self.model.is_embedded[found]]

    def _kindred(
        self, profile: UserProfile, pois: np.ndarray, point: np.ndarray, open_at: float | None
    ) -> np.ndarray:
        """Popular places in town of the same kinds as the profile's."""
        catalogue, town = self.catalogue, Anchor(point, 3.0)
        alike = likeness(pois, profile.pois, profile.strengths, catalogue)
        kindred = alike > 0.1
        boost = alike[kindred] ** 3
        return popular_nearby(
            town, catalogue, pois[kindred], self.trends.visitors, FROM_KINDRED, open_at, boost
        )[0]


@kernel
def _far_from_most(pois: np.ndarray, points: np.ndarray) -> bool:
    last, far = points[pois[0]], 0
    for poi in pois:
        far += squared_chord(points, poi, last[0], last[1], last[2]) > TRAVEL_KM**2
    return 2 * far >= len(pois)


@kernel
def _distinct(pois: np.ndarray, eligible: np.ndarray, seen: np.ndarray) -> np.ndarray:
    kept, size = np.empty(len(pois), np.int64), 0
    for poi in pois:
        if 0 <= poi < len(eligible) and eligible[poi] and not seen[poi]:
            seen[poi], kept[size] = 1, poi
            size += 1
    for c in range(size):
        seen[kept[c]] = 0
    return kept[:size]
