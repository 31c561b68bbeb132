"""Every kind of list: filter, find candidates, rank, explain."""

from dataclasses import replace

import numpy as np

from wherenext.recommender import rerank
from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.explain import explain, refine_popular
from wherenext.recommender.geo import distance_km, to_points
from wherenext.recommender.model import Model
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.recommender.policy import Policy
from wherenext.recommender.popularity import NOWHERE, Anchor, distance_penalty, popular_nearby
from wherenext.recommender.ranker import Ranker
from wherenext.recommender.rerank import diversify
from wherenext.recommender.retriever import Candidates, Retriever
from wherenext.recommender.topk import top_k
from wherenext.recommender.tour import plan_walk
from wherenext.recommender.types import CHAIN_WINDOW, History, Query, Ranking, Reason, Strategy

# When the next check-in is taken to be, if the caller does not say.
USUAL_GAP_SECONDS = 2 * 3600.0
_FALLBACK_POOL = 200
_TOUR_POOL = 100


class Recommender:
    """Follows the catalogue as it changes. For one thread at a time."""

    def __init__(self, catalogue: Catalogue, model: Model | None) -> None:
        self.catalogue = catalogue
        self.model = model
        self._retriever = model and Retriever(catalogue, model)
        self._ranker = (model and model.ranker) or rerank.DISCOVERY
        self._next_ranker = (model and model.next_ranker) or rerank.NEXT

    @property
    def dead(self) -> np.ndarray:
        """The keys of the places that people have stopped visiting."""
        return np.zeros(0, np.int64)

    def recommend(self, history: History, query: Query) -> Ranking:
        eligible = self.catalogue.eligible(history, query)
        return self._rank(history, query, eligible, self._ranker, _anchor_of(query))

    def next(self, history: History, query: Query) -> Ranking:
        """Revisits need `query.include_visited`, as in any list."""
        if (at := query.at) is None:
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
        start, max_km = to_points(*query.position), float(max_km)
        # Whether a stop is open depends on when the walk gets there.
        pool = replace(
            query,
            k=_TOUR_POOL + 2 * query.k,
            radius_km=min(max_km, query.radius_km or max_km),
            include_closed=True,
            max_per_chain=0,
            shown=(),
        )
        eligible = self.catalogue.eligible(history, pool)
        at = query.now if query.at is None else query.at
        # Looks across the whole walk first, and closer in if the stops do not fit.
        for scale_km in (max_km, max_km / 300):
            found = self._rank(history, pool, eligible, self._ranker, Anchor(start, scale_km))
            logits = np.log(found.scores + 1e-6)
            walk = plan_walk(
                self.catalogue, found.pois, logits, start, at, query.k, max_km, query.include_closed
            )
            if len(walk.rows) == query.k or not found.more:
                break
        assert found.distances_km is not None
        columns = found.pois, found.scores, found.distances_km, found.reasons, found.reason_pois
        pois, scores, distances, reasons, reason_pois = (column[walk.rows] for column in columns)
        legs_km, arrivals = np.array(walk.legs_km), np.array(walk.arrivals)
        return Ranking(
            found.strategy, pois, scores, distances, reasons, reason_pois, False, legs_km, arrivals
        )

    def warm_up(self) -> None:
        """Loads the compiled kernels, or compiles them, so that no request has to."""
        catalogue = Catalogue(Policy())
        catalogue.update(PoiTable.from_rows(PoiRow(key, 0.0, 0.0) for key in range(3)))
        warmup = Recommender(catalogue, self.model or Model.blank())
        history, query = History.of([0]), Query(position=(0.0, 0.0))
        warmup.next(history, query)
        warmup.tour(history, query, max_km=1.0)
        catalogue.label_sets.similarity(catalogue.labels, catalogue.visitors, catalogue.labels)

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
        if retriever and len(history) and query.personalized:
            strategy = "personalized"
            candidates = retriever.retrieve(history, eligible, anchor, at, query.open_at)
            if at is None:
                ranker = rerank.cold_start_adjust(ranker, len(candidates.profile.pois))
            pois, logits = candidates.pois, ranker.score(candidates.features)
            if anchor:
                logits -= distance_penalty(anchor, catalogue.points[pois])
            if query.include_visited and at is None:
                logits += _revisit_bonus(candidates)
        else:
            pois, logits = popular_nearby(
                anchor or NOWHERE, catalogue, eligible, _FALLBACK_POOL, query.open_at
            )
        if query.diversity:
            logits = diversify(logits, catalogue.category[pois], query.diversity)

        rows, items, scores, more = self._page(query, pois, logits, eligible, anchor)
        reasons, reason_pois = np.full(len(items), Reason.POPULAR.value), np.full(len(items), -1)
        if retriever and candidates and (ranked := rows < len(pois)).any():
            reasons[ranked], reason_pois[ranked] = explain(
                rows[ranked], *candidates, ranker, catalogue, retriever.model
            )
        distances = distance_km(catalogue.points[items], anchor.point) if anchor else None
        refine_popular(reasons, catalogue.visitors[items], distances)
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

        Where the candidates run out, all other eligible places follow them, with a score of 0 and
        a row past the end.
        """
        top = logits.max(initial=-np.inf)
        catalogue, count = self.catalogue, query.k + 1
        shown = catalogue.in_range(np.array(query.shown, int))
        if len(shown):
            logits[np.isin(pois, shown)] = -np.inf
        before, most = catalogue.chain[shown[-CHAIN_WINDOW:]], query.max_per_chain or CHAIN_WINDOW
        # Looks further down only where chains crowd the top.
        for depth in (2 * count, 16 * count, len(catalogue) + count):
            rows = top_k(logits, depth)
            items = pois[rows]
            if (missing := depth - len(rows)) > 0:
                others = eligible.copy()
                others[pois] = others[shown] = False
                rest, _ = popular_nearby(
                    anchor or NOWHERE, catalogue, others, missing, query.open_at
                )
                rows, items = np.append(rows, np.full(len(rest), len(pois))), np.append(items, rest)
            order, crowded = rerank.spread_chains(catalogue.chain[items], before, most, count)
            if not crowded or len(items) < depth:
                break
        rows, items = rows[order[: query.k]], items[order[: query.k]]
        # A place that was moved down scores no more than the one above it.
        scores = np.minimum.accumulate(np.exp(np.append(logits - top, -np.inf)[rows], dtype=float))
        return rows, items, scores, len(order) > query.k


def _anchor_of(query: Query) -> Anchor | None:
    return Anchor(to_points(*query.position)) if query.position else None


def _revisit_bonus(candidates: Candidates) -> np.ndarray:
    """log(1 + visits). The discovery ranker is trained on unvisited places only."""
    profile = candidates.profile
    return np.log1p((candidates.pois[:, None] == profile.pois) @ profile.visits)
