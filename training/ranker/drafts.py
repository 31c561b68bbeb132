"""Fits the rankers on draft models, which have not seen the visits that they have to predict."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from wherenext.recommender.model import Model
from wherenext.recommender.policy import Policy
from wherenext.recommender.ranker import Ranker
from wherenext.recommender.retriever import Retriever
from wherenext.recommender.trends import Trends
from wherenext.training.config import Progress, TrainingConfig
from wherenext.training.credibility import weigh
from wherenext.training.dataset import Dataset
from wherenext.training.process import TorchProcess
from wherenext.training.ranker.batch import Examples
from wherenext.training.ranker.build_model import build_model, catalogue_of
from wherenext.training.ranker.examples import ANY_PLACE, Case, case_of, collect, discovery_cases
from wherenext.training.situations import Situations, in_time_order
from wherenext.training.split import TEST, Split, after_date, new_visits
from wherenext.training.sstgl.embeddings import Embeddings

FIT_EMBEDDINGS = "wherenext.training.sstgl.fit:fit"
# With fewer lists than this, a fitted ranker is no better than the one that is set by hand.
FEWEST_LISTS = 200
# The share of check-ins, the latest by one date for everyone, that teach about here and now.
LATER_SHARE = 0.15
_HOURLESS_SHARE = 0.3
_NEXT_WITH_POSITION = 0.3
# Each user's newest places lie in another season, so they teach nothing true about these.
_TIMELY = ("situation.", "trend.")
# Too few rushes happen to learn from, so their weight is set by hand.
_TOO_RARE = ("trend.rush",)


class RankerFitter:
    def __init__(
        self,
        data: Dataset,
        config: TrainingConfig,
        policy: Policy,
        torch: TorchProcess,
        progress: Progress,
    ) -> None:
        self._data, self._config, self._policy = data, config, policy
        self._torch, self._progress = torch, progress
        self._rng = np.random.default_rng(config.sstgl.seed)
        self._newest = Split.by_time(data, min_pois=2).part == TEST
        # Fake accounts must not teach the rankers either.
        self._credible = weigh(data).is_credible

    def fit_plain(self) -> tuple[Embeddings, Ranker | None]:
        """Learns where people go sooner or later, from each user's newest places."""
        data, rng = self._data, self._rng
        past, future = data.select(~self._newest), data.select(self._newest & self._credible)
        evidence = weigh(past)
        draft: Embeddings = self._torch.call(
            FIT_EMBEDDINGS, evidence.shareable, self._config.sstgl, future, progress=self._progress
        )
        self._progress("Fitting the rankers", 0)
        self._draft_on(past, build_model(evidence, draft.users, draft.pois))
        users = rng.permutation(new_visits(past, future)[0])[: self._config.ranker_users]
        cases = discovery_cases(past, future, users, rng)
        examples = collect(Retriever(self._catalogue, self._model), cases, rng)
        # Taste is the same in any context, and these lists show it best.
        self._taste = examples and examples.head(self._config.context_checkins // 2)
        return draft, self._fit(examples, ignoring=_TIMELY)

    def fit_in_context(self, draft: Embeddings) -> tuple[Ranker | None, Ranker | None]:
        """Learns the next new place, and the next place of all, from the latest check-ins."""
        data, config = self._data, self._config
        later = after_date(data, LATER_SHARE)
        situations = Situations(data, ~later, self._rng)
        self._progress("Fitting the rankers", 0.3)
        if np.count_nonzero(later) < FEWEST_LISTS or not (
            config.context_checkins or config.next_checkins
        ):
            # Without dates there are still positions to learn, on the first draft.
            later, wanted, count = later & False, self._newest, config.context_checkins // 2
        else:
            evidence, wanted, count = (
                weigh(past := data.select(~later)),
                later,
                config.context_checkins,
            )
            epochs = max(3, draft.best_epoch // 2)
            dated = self._torch.call(
                FIT_EMBEDDINGS, evidence.shareable, config.sstgl, epochs=epochs
            )
            self._draft_on(past, build_model(evidence, dated.users, dated.pois))

        def replayed(wanted: np.ndarray, count: int, trends: Trends) -> Iterable[int]:
            rows = self._rng.permutation(np.flatnonzero(wanted & self._credible))[:count]
            asked = np.zeros(len(data), bool)
            asked[rows] = True
            return in_time_order(data, later, asked, trends) if later.any() else rows.tolist()

        def first_visits(trends: Trends) -> Iterator[Case]:
            for row in replayed(wanted & data.first_visit, count, trends):
                queries = situations.queries(row, ANY_PLACE)
                if self._rng.random() < _HOURLESS_SHARE:
                    queries["feed"] = ANY_PLACE
                yield from (case_of(data, row, query) for query in queries.values())

        def next_visits(trends: Trends) -> Iterator[Case]:
            has_history = np.diff(data.user, prepend=-1) == 0
            for row in replayed(later & has_history, config.next_checkins, trends):
                queries = [
                    *situations.queries(row, replace(ANY_PLACE, include_visited=True)).values()
                ]
                placed = len(queries) > 1 and self._rng.random() < _NEXT_WITH_POSITION
                yield case_of(
                    data, row, queries[self._rng.integers(1, len(queries)) if placed else 0]
                )

        self._progress("Fitting the rankers", 0.5)
        retriever = Retriever(self._catalogue, self._model)
        examples = collect(retriever, first_visits(retriever.trends), self._rng)
        context_ranker = self._fit(examples and examples.plus(self._taste))
        self._progress("Fitting the rankers", 0.75)
        retriever = Retriever(self._catalogue, self._model)
        examples = collect(retriever, next_visits(retriever.trends), self._rng, habits=True)
        return context_ranker, self._fit(examples)

    def _draft_on(self, past: Dataset, model: Model) -> None:
        self._catalogue, self._model = catalogue_of(past, self._policy), model

    def _fit(
        self, examples: Examples | None, ignoring: tuple[str, ...] = _TOO_RARE
    ) -> Ranker | None:
        if examples is None or len(examples.features) < FEWEST_LISTS:
            return None
        examples.features[..., [name.startswith(ignoring) for name in examples.names]] = 0
        fit = "wherenext.training.ranker.fit:fit_ranker"
        return self._torch.call(fit, examples, self._config.sstgl.seed)
