"""Every kind of list: filter, find candidates, rank, explain."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recommender import blends
from recommender.candidates import appeal_from, find_candidates
from recommender.catalogue import Catalogue
from recommender.diversity import diversify
from recommender.features import compute_features
from recommender.geo import distance_km, to_points
from recommender.history import History
from recommender.model import Model
from recommender.person import Person, person_of
from recommender.places import Place, Places
from recommender.policy import Policy
from recommender.query import Query, Ranking, Reason, Strategy
from recommender.ranker import Ranker
from recommender.reasons import NEAR_KM, explain
from recommender.selection import best
from recommender.tour import plan_walk

# When the next check-in is taken to be, if the caller does not say.
USUAL_GAP_SECONDS = 2 * 3600.0
_FALLBACK_POOL = 200
_TOUR_POOL = 60
_NOWHERE = np.full(3, np.nan)


class Shortlist(NamedTuple):
    person: Person
    pois: np.ndarray
    features: np.ndarray  # [features, pois]


class Recommender:
    """Follows the catalogue as it changes. For one thread at a time."""

    def __init__(self, catalogue: Catalogue, model: Model | None) -> None:
        self.catalogue = catalogue
        self.model = model
        self._scratch = np.zeros(0, np.int32)

    def recommend(self, history: History, query: Query) -> Ranking:
        ranker = self.model and self.model.ranker
        return self._rank(history, query, ranker or blends.DISCOVERY)

    def next(self, history: History, query: Query, at: float | None) -> Ranking:
        """Includes revisits. `at` is in Unix seconds."""
        if at is None:
            at = history.times[-1] + USUAL_GAP_SECONDS if len(history) else np.nan
        ranker = self.model and self.model.next_ranker
        query = replace(query, include_visited=True)
        return self._rank(history, query, ranker or blends.NEXT, at=float(at))

    def similar(self, poi: int, history: History, query: Query) -> Ranking:
        """`history` only decides what may be shown."""
        query = replace(query, exclude=(*query.exclude, poi))
        eligible = self.catalogue.eligible(history, query)
        return self._rank(History.of([poi]), query, blends.SIMILAR, eligible)

    def tour(self, history: History, query: Query, max_km: float) -> Ranking:
        """Up to `query.k` stops from `query.position`: fewer only where no more fit."""
        assert query.position is not None
        radius_km = max_km if query.radius_km is None else min(max_km, query.radius_km)
        pool = replace(query, k=_TOUR_POOL + 2 * query.k, radius_km=radius_km, shown=())
        found = self.recommend(history, pool)
        stops, legs_km = plan_walk(
            to_points(*query.position),
            self.catalogue.points[found.pois],
            found.scores,
            self.catalogue.category[found.pois],
            query.k,
            max_km,
        )
        columns = found.pois, found.scores, found.distances_km, found.reasons, found.because
        return Ranking(found.strategy, *(column[stops] for column in columns), False, legs_km)

    def shortlist(
        self,
        history: History,
        eligible: np.ndarray,
        position: np.ndarray | None = None,
        at: float | None = None,
    ) -> Shortlist:
        """The candidates and their features, which is also what a ranker is fitted on."""
        catalogue, model = self.catalogue, self.model
        assert model is not None
        if len(self._scratch) < (size := max(len(catalogue), len(model.poi_vectors))):
            self._scratch = np.zeros(size + size // 8, np.int32)
        person = person_of(history, model, self._scratch)
        pois = find_candidates(person, eligible, position, catalogue, model, self._scratch)
        features = compute_features(person, pois, catalogue, model, self._scratch, at)
        return Shortlist(person, pois, features)

    def warm_up(self) -> None:
        """Loads the compiled kernels, or compiles them, so that no request has to."""
        catalogue = Catalogue(Policy())
        catalogue.update(Places.from_rows(Place(key, 0.0, 0.0) for key in range(3)))
        rehearsal = Recommender(catalogue, self.model or Model.blank())
        rehearsal.next(History.of([0]), Query(position=(0.0, 0.0), radius_km=1.0), None)

    def _rank(
        self,
        history: History,
        query: Query,
        ranker: Ranker,
        eligible: np.ndarray | None = None,
        at: float | None = None,
    ) -> Ranking:
        catalogue, model = self.catalogue, self.model
        history = history.within(len(catalogue))
        if eligible is None:
            eligible = catalogue.eligible(history, query)
        position = None if query.position is None else to_points(*query.position)
        strategy: Strategy = "popular" if position is None else "nearby"
        shortlist = None
        if model is not None and len(history):
            strategy = "personalized"
            shortlist = self.shortlist(history, eligible, position, at)
            pois, logits = shortlist.pois, ranker.score(shortlist.features)
            if position is not None:
                logits -= _remoteness(catalogue.points[pois], position)
            if query.include_visited and at is None:
                logits += _fondness(pois, shortlist.person)
        else:
            pois, logits = self._most_appealing(position, eligible, _FALLBACK_POOL)
        if query.diversity:
            logits = diversify(logits, catalogue.category[pois], query.diversity)
        top = logits.max(initial=-1e30)

        # One more than asked for shows whether another page follows.
        if query.shown:
            logits[np.isin(pois, query.shown)] = -np.inf
        rows = best(logits, query.k + 1)
        items, logits = pois[rows], logits[rows] - top
        if len(rows) <= query.k:
            eligible[pois] = False
            eligible[catalogue.known(np.array(query.shown, dtype=np.int64))] = False
            rest, _ = self._most_appealing(position, eligible, query.k + 1 - len(rows))
            items, logits = np.append(items, rest), np.append(logits, np.full(len(rest), -np.inf))
        more, items, rows = len(items) > query.k, items[: query.k], rows[: query.k]

        reasons, because = np.full(len(items), Reason.POPULAR.value), np.full(len(items), -1)
        if shortlist and model and len(rows):
            reasons[: len(rows)], because[: len(rows)] = explain(
                rows,
                pois,
                shortlist.features,
                ranker,
                shortlist.person.profile,
                catalogue,
                model,
                self._scratch,
            )
        if position is None:
            distances = np.full(len(items), np.nan)
        else:
            distances = distance_km(catalogue.points[items], position)
            nearby = (reasons == Reason.POPULAR) & (distances < 10 * NEAR_KM)
            reasons[nearby] = Reason.POPULAR_NEARBY
        scores = np.exp(logits[: query.k], dtype=np.float64)
        return Ranking(strategy, items, scores, distances, reasons, because, more)

    def _most_appealing(
        self, position: np.ndarray | None, eligible: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        anchor = _NOWHERE if position is None else position
        appeal = appeal_from(anchor, self.catalogue.points, self.catalogue.visitors, eligible)
        pois = best(appeal, count)
        return pois, np.log(appeal[pois])


def _remoteness(points: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Log-odds lost to distance: enough that a strange city's places beat those at home."""
    km = np.fmin(distance_km(points, position), 20_000)
    return (2 * np.log1p(km / 0.5) + 2 * np.log1p(km / 25)).astype(np.float32)


def _fondness(pois: np.ndarray, person: Person) -> np.ndarray:
    """Log-odds gained by old favourites, which the ranker of new places never saw."""
    visits = (pois[:, None] == person.profile.pois) @ person.profile.visits
    return np.log1p(visits)
