"""Every kind of list: filter, find candidates, rank, adjust, explain."""

from dataclasses import replace

import numpy as np

from wherenext.recommender import heuristics, rerank
from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.explain import explain, refine_popular
from wherenext.recommender.geo import NOWHERE, distance_km, to_points
from wherenext.recommender.groups import GROUPS
from wherenext.recommender.model import Model
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.recommender.policy import Policy
from wherenext.recommender.popularity import Anchor, popular_nearby
from wherenext.recommender.ranker import Ranker
from wherenext.recommender.retriever import SHORT_PROFILE, TRAVEL_KM, Candidates, Retriever
from wherenext.recommender.topk import top_k
from wherenext.recommender.tour import plan_walk
from wherenext.recommender.types import CHAIN_WINDOW, History, Query, Ranking, Reason, Strategy

# When the next check-in is taken to be, if the caller does not say.
USUAL_GAP_SECONDS = 2 * 3600.0
ACTIVE_SECONDS = 7 * 86_400
_TOWN_KM = 25
_FALLBACK_POOL = 200
_TOUR_POOL = 100


class Recommender:
    """Follows the catalogue as it changes. For one thread at a time."""

    def __init__(self, catalogue: Catalogue, model: Model | None) -> None:
        self.catalogue, self.model = catalogue, model
        served = (model or Model.blank()).upgraded(catalogue.visitors)
        self.retriever = Retriever(catalogue, served)
        plain = heuristics.with_context(served.ranker or heuristics.DISCOVERY)
        # Each by the size of a short profile, and lastly for any longer one.
        self._plain_rankers = heuristics.by_profile_size(plain)
        self._context_rankers = heuristics.by_profile_size(
            heuristics.with_context(served.context_ranker or plain)
        )
        # A rush elsewhere does not change someone's routine.
        routine = served.next_ranker or heuristics.NEXT
        self._next_ranker = heuristics.with_context(routine, heuristics.HERE_AND_NOW)
        self._dead = np.flatnonzero(served.tables["dead"])

    @property
    def dead(self) -> np.ndarray:
        """The keys of the places that people have stopped visiting. A check-in revives one."""
        pois = self.catalogue.in_range(self._dead)
        return pois[self.catalogue.checkins[pois] <= self.retriever.model.tables["dead"][pois, 0]]

    def recommend(self, history: History, query: Query) -> Ranking:
        return self._rank(history, query, self._eligible(history, query))

    def next(self, history: History, query: Query) -> Ranking:
        """Revisits need `query.include_visited`, as in any list."""
        history = history.within(len(self.catalogue))
        if not len(history):
            return self.recommend(history, query)
        eligible = self._eligible(history, query)
        if query.at is None:
            query = replace(query, at=history.times[-1] + USUAL_GAP_SECONDS, include_closed=True)
        return self._rank(history, query, eligible, self._next_ranker)

    def similar(self, poi: int, history: History, query: Query) -> Ranking:
        """`history` only decides what may be shown."""
        asked = replace(query, exclude=(*query.exclude, poi))
        if self.catalogue.errand[poi] and not (query.groups or query.categories):
            # Who asks for the like of an airport has asked for errands of that group.
            own = replace(asked, groups=(GROUPS[self.catalogue.group[poi]],))
            eligible = self._eligible(history, asked) | self._eligible(history, own)
        else:
            eligible = self._eligible(history, asked)
        return self._rank(History.of([poi]), query, eligible, heuristics.SIMILAR)

    def tour(self, history: History, query: Query, max_km: float) -> Ranking:
        """Up to `query.k` stops from `query.position`: fewer only where no more fit."""
        assert query.position is not None
        start, max_km = to_points(*query.position), float(max_km)
        eligible = self._eligible(
            history, replace(query, radius_km=min(max_km, query.radius_km or max_km))
        )
        # Whether a stop is open, and how far, depends on the walk to it.
        size = _TOUR_POOL + 2 * query.k
        pool = replace(query, k=size, position=None, include_closed=True, max_per_chain=0, shown=())
        at = query.now if query.at is None else query.at
        # Looks across the whole walk first, and closer in if the stops do not fit.
        for scale_km in (max_km, max_km / 300):
            found = self._rank(history, pool, eligible, area=Anchor(start, scale_km))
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
        warmup = Recommender(catalogue, Model.blank())
        warmup.retriever.trends.add(np.zeros(1, int), np.ones(1), np.ones(1))
        history, query = History.of([0], [1.0]), Query(position=(0.0, 0.0))
        warmup.next(history, query)
        warmup.recommend(history, Query())
        warmup.tour(history, query, max_km=1.0)

    def _eligible(self, history: History, query: Query) -> np.ndarray:
        eligible = self.catalogue.eligible(history, query)
        if len(self._dead) and not query.include_unlisted and query.candidates is None:
            eligible[self.dead] = False
        return eligible

    def _rank(
        self,
        history: History,
        query: Query,
        eligible: np.ndarray,
        ranker: Ranker | None = None,
        area: Anchor | None = None,
    ) -> Ranking:
        """With no `ranker`, finds new places. `area` is where to look, in place of a position."""
        catalogue, history = self.catalogue, history.within(len(self.catalogue))
        anchor = area or (Anchor(to_points(*query.position)) if query.position else None)
        strategy: Strategy = "nearby" if anchor else "popular"
        candidates = None
        # What a place is like can be told without a model.
        if (self.model or ranker is heuristics.SIMILAR) and query.personalized:
            habits = ranker is self._next_ranker
            candidates = self.retriever.retrieve(history, eligible, query, habits, anchor)
            if (size := len(candidates.profile.pois)) and self.model:
                strategy = "personalized"
            if is_discovery := ranker is None:
                rankers = (
                    self._context_rankers
                    if self._is_timely(history, query)
                    else self._plain_rankers
                )
                ranker = rankers[min(size, SHORT_PROFILE)]
            assert ranker
            pois, logits = candidates.pois, ranker.score(candidates.features)
            self._adjust(logits, candidates, query, anchor, is_discovery)
            if area:
                logits -= rerank.out_of_town_penalty(catalogue.points[pois], *area) / 2
        else:
            pois, logits = self._popular(anchor, eligible, _FALLBACK_POOL, query)
        if query.diversity:
            logits = rerank.diversify(logits, catalogue.category[pois], query.diversity)

        rows, items, scores, more = self._page(query, pois, logits, eligible, anchor)
        reasons, reason_pois = np.full(len(items), Reason.POPULAR.value), np.full(len(items), -1)
        if candidates and ranker and (ranked := rows < len(pois)).any():
            reasons[ranked], reason_pois[ranked] = explain(
                rows[ranked], *candidates, ranker, catalogue, self.retriever.model
            )
        distances = distance_km(catalogue.points[items], anchor.point) if anchor else None
        refine_popular(reasons, catalogue.visitors[items], distances)
        return Ranking(strategy, items, scores, distances, reasons, reason_pois, more)

    def _is_timely(self, history: History, query: Query) -> bool:
        """Whether the list is for the user's next outing, and not for sooner or later."""
        recently = self.retriever.trends.clock.until - ACTIVE_SECONDS
        is_active = len(history) and history.times[-1] > recently
        return bool(query.position or query.at is not None or is_active)

    def _adjust(
        self,
        logits: np.ndarray,
        candidates: Candidates,
        query: Query,
        anchor: Anchor | None,
        is_discovery: bool,
    ) -> None:
        catalogue, profile, pois = self.catalogue, candidates.profile, candidates.pois
        if len(profile.history.judged):
            logits += rerank.opinion_bonus(pois, profile, catalogue)
        if anchor:
            logits -= rerank.out_of_town_penalty(catalogue.points[pois], anchor.point, _TOWN_KM)
        elif is_discovery and self.retriever.has_travelled(profile):
            last = catalogue.points[profile.pois[0]]
            logits -= rerank.out_of_town_penalty(catalogue.points[pois], last, TRAVEL_KM / 2)
        if not is_discovery:
            return
        if query.include_visited:
            logits += rerank.revisit_bonus(pois, profile)
        if len(catalogue.listing.cold) and not query.include_unlisted and query.candidates is None:
            seed = profile.history.user if profile.history.user >= 0 else int(profile.pois.sum())
            rerank.give_cold_pois_slots(logits, pois, catalogue.listing.is_cold[pois], seed)

    def _popular(
        self, anchor: Anchor | None, eligible: np.ndarray, count: int, query: Query
    ) -> tuple[np.ndarray, np.ndarray]:
        self.retriever.trends.cover(len(self.catalogue))
        visitors = self.retriever.trends.visitors if self.model else self.catalogue.visitors
        anchor, pois = anchor or Anchor(NOWHERE), eligible.nonzero()[0]
        return popular_nearby(anchor, self.catalogue, pois, visitors, count, query.open_at)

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
                rest, _ = self._popular(anchor, others, missing, query)
                rows, items = np.append(rows, np.full(len(rest), len(pois))), np.append(items, rest)
            order, crowded = rerank.spread_chains(catalogue.chain[items], before, most, count)
            if not crowded or len(items) < depth:
                break
        rows, items = rows[order[: query.k]], items[order[: query.k]]
        # A place that was moved down scores no more than the one above it.
        scores = np.minimum.accumulate(np.exp(np.append(logits - top, -np.inf)[rows], dtype=float))
        return rows, items, scores, len(order) > query.k
