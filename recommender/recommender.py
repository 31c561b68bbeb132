"""Every kind of list: filter, find candidates, rank, explain."""

from dataclasses import replace

import numpy as np

from recommender import blends
from recommender.catalogue import Catalogue
from recommender.diversity import diversify
from recommender.geo import distance_km, to_points
from recommender.gravity import NOWHERE, Anchor, most_appealing, remoteness
from recommender.history import History
from recommender.model import Model
from recommender.places import Place, Places
from recommender.policy import Policy
from recommender.query import Query, Ranking, Reason, Strategy
from recommender.ranker import Ranker
from recommender.selection import best
from recommender.shortlist import Shortlist, Shortlister
from recommender.tour import plan_walk

# When the next check-in is taken to be, if the caller does not say.
USUAL_GAP_SECONDS = 2 * 3600.0
# "Popular nearby" is not said of anything further away.
NEARBY_KM = 20
_FALLBACK_POOL = 200
_TOUR_POOL = 40
_NO_KEYS = np.zeros(0, np.int64)


class Recommender:
    """Follows the catalogue as it changes. For one thread at a time."""

    def __init__(self, catalogue: Catalogue, model: Model | None) -> None:
        self.catalogue = catalogue
        self.model = model
        self._shortlister = model and Shortlister(catalogue, model)
        self._ranker = (model and model.ranker) or blends.DISCOVERY
        self._next_ranker = (model and model.next_ranker) or blends.NEXT

    def recommend(self, history: History, query: Query) -> Ranking:
        eligible = self.catalogue.eligible(history, query)
        return self._rank(history, query, eligible, self._ranker, _anchor_of(query))

    def next(self, history: History, query: Query, at: float | None) -> Ranking:
        """Revisits need `query.include_visited`, as in any list. `at` is in Unix seconds."""
        if at is None:
            at = history.times[-1] + USUAL_GAP_SECONDS if len(history) else np.nan
        eligible = self.catalogue.eligible(history, query)
        return self._rank(history, query, eligible, self._next_ranker, _anchor_of(query), float(at))

    def similar(self, poi: int, history: History, query: Query) -> Ranking:
        """`history` only decides what may be shown."""
        eligible = self.catalogue.eligible(history, replace(query, exclude=(*query.exclude, poi)))
        return self._rank(History.of([poi]), query, eligible, blends.SIMILAR, _anchor_of(query))

    def tour(self, history: History, query: Query, max_km: float) -> Ranking:
        """Up to `query.k` stops from `query.position`: fewer only where no more fit."""
        assert query.position is not None
        start = to_points(*query.position)
        radius_km = min(max_km, query.radius_km or max_km)
        pool = replace(query, k=_TOUR_POOL + 2 * query.k, radius_km=radius_km, shown=())
        eligible = self.catalogue.eligible(history, pool)
        # Looks across the whole walk first, and closer in if the stops do not fit.
        for scale_km in (max_km / 3, max_km / 300):
            found = self._rank(history, pool, eligible, self._ranker, Anchor(start, scale_km))
            points, kinds = self.catalogue.points[found.pois], self.catalogue.category[found.pois]
            stops, legs_km = plan_walk(start, points, found.scores, kinds, query.k, max_km)
            if len(stops) == query.k or not found.more:
                break
        assert found.distances_km is not None
        columns = found.pois, found.scores, found.distances_km, found.reasons, found.because
        pois, scores, distances, reasons, because = (column[stops] for column in columns)
        return Ranking(found.strategy, pois, scores, distances, reasons, because, False, legs_km)

    def warm_up(self) -> None:
        """Loads the compiled kernels, or compiles them, so that no request has to."""
        catalogue = Catalogue(Policy())
        catalogue.update(Places.from_rows(Place(key, 0.0, 0.0) for key in range(3)))
        rehearsal = Recommender(catalogue, self.model or Model.blank())
        history, query = History.of([0]), Query(position=(0.0, 0.0))
        rehearsal.next(history, query, None)
        rehearsal.tour(history, query, max_km=1.0)

    def _rank(
        self,
        history: History,
        query: Query,
        eligible: np.ndarray,
        ranker: Ranker,
        anchor: Anchor | None,
        at: float | None = None,
    ) -> Ranking:
        catalogue, shortlister = self.catalogue, self._shortlister
        history = history.within(len(catalogue))
        strategy: Strategy = "nearby" if anchor else "popular"
        shortlist = None
        if shortlister and len(history):
            strategy = "personalized"
            shortlist = shortlister.shortlist(history, eligible, anchor, at)
            if at is None:
                ranker = blends.for_newcomer(ranker, len(shortlist.person.pois))
            pois, logits = shortlist.pois, ranker.score(shortlist.features)
            if anchor:
                logits -= remoteness(anchor, catalogue.points[pois])
            if query.include_visited and at is None:
                logits += _fondness(shortlist)
        else:
            pois, logits = most_appealing(anchor or NOWHERE, catalogue, eligible, _FALLBACK_POOL)
        if query.diversity:
            logits = diversify(logits, catalogue.category[pois], query.diversity)

        rows, items, scores, more = self._page(query, pois, logits, eligible, anchor)
        reasons, because = _NO_KEYS, _NO_KEYS
        if shortlister and shortlist and len(rows):
            reasons, because = shortlister.explain(shortlist, ranker, rows)
        if unexplained := len(items) - len(reasons):
            reasons = np.append(reasons, np.full(unexplained, Reason.POPULAR.value))
            because = np.append(because, np.full(unexplained, -1))
        distances = None
        if anchor:
            distances = distance_km(catalogue.points[items], anchor.point)
            reasons[(reasons == Reason.POPULAR) & (distances < NEARBY_KM)] = Reason.POPULAR_NEARBY
        return Ranking(strategy, items, scores, distances, reasons, because, more)

    def _page(
        self,
        query: Query,
        pois: np.ndarray,
        logits: np.ndarray,
        eligible: np.ndarray,
        anchor: Anchor | None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
        """The best rows not yet shown; their places and scores; and whether more follow.

        Where the candidates run out, all other eligible places follow them, with a score of 0.
        """
        top = logits.max(initial=-np.inf)
        if query.shown:
            logits[np.isin(pois, query.shown)] = -np.inf
        rows = best(logits, query.k + 1)
        items, scores = pois[rows], np.exp(logits[rows] - top, dtype=np.float64)
        if missing := query.k + 1 - len(rows):
            others = eligible.copy()
            others[pois] = others[self.catalogue.known(np.array(query.shown, int))] = False
            rest, _ = most_appealing(anchor or NOWHERE, self.catalogue, others, missing)
            items, scores = np.append(items, rest), np.append(scores, np.zeros(len(rest)))
        return rows[: query.k], items[: query.k], scores[: query.k], len(items) > query.k


def _anchor_of(query: Query) -> Anchor | None:
    return Anchor(to_points(*query.position)) if query.position else None


def _fondness(shortlist: Shortlist) -> np.ndarray:
    """Logits gained by old favourites, which the ranker of new places never saw."""
    person = shortlist.person
    return np.log1p((shortlist.pois[:, None] == person.pois) @ person.visits)
