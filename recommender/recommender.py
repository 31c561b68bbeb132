"""Every kind of list: filter, find candidates, rank, explain."""

from dataclasses import replace

import numpy as np

from wherenext.recommender import rerank
from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.explain import explain
from wherenext.recommender.geo import distance_km, to_points
from wherenext.recommender.model import Model
from wherenext.recommender.pois import PoiRow, PoiTable, Policy
from wherenext.recommender.popularity import NOWHERE, Anchor, distance_penalty, popular_nearby
from wherenext.recommender.ranker import Ranker
from wherenext.recommender.rerank import diversify
from wherenext.recommender.retriever import Candidates, Retriever
from wherenext.recommender.topk import top_k
from wherenext.recommender.tour import plan_walk
from wherenext.recommender.types import History, Query, Ranking, Reason, Strategy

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
        self._retriever = model and Retriever(catalogue, model)
        self._ranker = (model and model.ranker) or rerank.DISCOVERY
        self._next_ranker = (model and model.next_ranker) or rerank.NEXT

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
        return self._rank(History.of([poi]), query, eligible, rerank.SIMILAR, _anchor_of(query))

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
        columns = found.pois, found.scores, found.distances_km, found.reasons, found.reason_pois
        pois, scores, distances, reasons, reason_pois = (column[stops] for column in columns)
        return Ranking(
            found.strategy, pois, scores, distances, reasons, reason_pois, False, legs_km
        )

    def warm_up(self) -> None:
        """Loads the compiled kernels, or compiles them, so that no request has to."""
        catalogue = Catalogue(Policy())
        catalogue.update(PoiTable.from_rows(PoiRow(key, 0.0, 0.0) for key in range(3)))
        warmup = Recommender(catalogue, self.model or Model.blank())
        history, query = History.of([0]), Query(position=(0.0, 0.0))
        warmup.next(history, query, None)
        warmup.tour(history, query, max_km=1.0)

    def _rank(
        self,
        history: History,
        query: Query,
        eligible: np.ndarray,
        ranker: Ranker,
        anchor: Anchor | None,
        at: float | None = None,
    ) -> Ranking:
        catalogue, retriever = self.catalogue, self._retriever
        history = history.within(len(catalogue))
        strategy: Strategy = "nearby" if anchor else "popular"
        candidates = None
        if retriever and len(history):
            strategy = "personalized"
            candidates = retriever.retrieve(history, eligible, anchor, at)
            if at is None:
                ranker = rerank.cold_start_adjust(ranker, len(candidates.profile.pois))
            pois, logits = candidates.pois, ranker.score(candidates.features)
            if anchor:
                logits -= distance_penalty(anchor, catalogue.points[pois])
            if query.include_visited and at is None:
                logits += _revisit_bonus(candidates)
        else:
            pois, logits = popular_nearby(anchor or NOWHERE, catalogue, eligible, _FALLBACK_POOL)
        if query.diversity:
            logits = diversify(logits, catalogue.category[pois], query.diversity)

        rows, items, scores, more = self._page(query, pois, logits, eligible, anchor)
        reasons, reason_pois = _NO_KEYS, _NO_KEYS
        if retriever and candidates and len(rows):
            reasons, reason_pois = explain(rows, *candidates, ranker, catalogue, retriever.model)
        if unexplained := len(items) - len(reasons):
            reasons = np.append(reasons, np.full(unexplained, Reason.POPULAR.value))
            reason_pois = np.append(reason_pois, np.full(unexplained, -1))
        distances = None
        if anchor:
            distances = distance_km(catalogue.points[items], anchor.point)
            reasons[(reasons == Reason.POPULAR) & (distances < NEARBY_KM)] = Reason.POPULAR_NEARBY
        return Ranking(strategy, items, scores, distances, reasons, reason_pois, more)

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
        rows = top_k(logits, query.k + 1)
        items, scores = pois[rows], np.exp(logits[rows] - top, dtype=np.float64)
        if missing := query.k + 1 - len(rows):
            others = eligible.copy()
            others[pois] = others[self.catalogue.in_range(np.array(query.shown, int))] = False
            rest, _ = popular_nearby(anchor or NOWHERE, self.catalogue, others, missing)
            items, scores = np.append(items, rest), np.append(scores, np.zeros(len(rest)))
        return rows[: query.k], items[: query.k], scores[: query.k], len(items) > query.k


def _anchor_of(query: Query) -> Anchor | None:
    return Anchor(to_points(*query.position)) if query.position else None


def _revisit_bonus(candidates: Candidates) -> np.ndarray:
    """log(1 + visits). The discovery ranker is trained on unvisited places only."""
    profile = candidates.profile
    return np.log1p((candidates.pois[:, None] == profile.pois) @ profile.visits)
