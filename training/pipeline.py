"""A whole training run. Fit the rankers on a slice that nothing else has seen; refit the rest."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wherenext.recommender.model import Model
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import Query
from wherenext.training import holdout
from wherenext.training.config import Progress, TrainingConfig, silent
from wherenext.training.credibility import weigh
from wherenext.training.dataset import Dataset
from wherenext.training.process import TorchProcess
from wherenext.training.ranker.build_model import build_model, catalogue_of
from wherenext.training.ranker.drafts import FIT_EMBEDDINGS, RankerFitter
from wherenext.training.ranker.poi_stats import dead_pois
from wherenext.training.sstgl.embeddings import Embeddings

# For measures that count every visit, errands included.
EVERY_VISIT = Query(include_unlisted=True, max_per_chain=0)


@dataclass(frozen=True)
class Trained:
    model: Model
    metrics: dict[str, Any]


def train(
    data: Dataset,
    config: TrainingConfig,
    policy: Policy,
    progress: Progress = silent,
    active: Model | None = None,
) -> Trained:
    """`active` is the model that serves, to compare the new one with."""
    started = time.perf_counter()
    everything = data.with_ties_shuffled(np.random.default_rng(0))
    cases = holdout.choose_cases(everything, catalogue_of(everything, policy))
    data = holdout.without_cases(everything, cases)
    with TorchProcess() as torch:
        fitter = RankerFitter(data, config, policy, torch, progress)
        draft, ranker = fitter.fit_plain()
        context_ranker, next_ranker = fitter.fit_in_context(draft)
        del fitter
        evidence = weigh(data)
        final: Embeddings = torch.call(
            FIT_EMBEDDINGS,
            evidence.shareable,
            config.sstgl,
            start=draft,
            epochs=max(2, draft.best_epoch // 4),
            progress=lambda _, done: progress("Refitting on all check-ins", done),
        )
    model = replace(
        build_model(evidence, final.users, final.pois),
        ranker=ranker,
        context_ranker=context_ranker,
        next_ranker=next_ranker,
    )
    quality = holdout.measure(everything, cases, catalogue_of(data, policy), model, active)
    # The held-out visits still count as live ones would: towards their places' trends.
    trends = weigh(everything).trends
    model = replace(
        model,
        clock=np.array(trends.clock),
        held_out_users=everything.user_keys[everything.user[cases]],
        tables={**model.tables, "trends": trends.table, "dead": dead_pois(everything)},
    )
    metrics = {
        "users": len(np.unique(everything.user)),
        "pois": len(np.unique(everything.poi)),
        "checkins": len(everything),
        **quality,
        "curve": draft.curve,
        "seconds": round(time.perf_counter() - started, 1),
    }
    return Trained(model, metrics)


def tuned(
    data: Dataset, config: TrainingConfig, budget_seconds: float, progress: Progress = silent
) -> TrainingConfig:
    with TorchProcess() as torch:
        best = torch.call(
            "wherenext.training.tuning:tune", data, config.sstgl, budget_seconds, progress=progress
        )
    return config.model_copy(update={"sstgl": best})


def rankings(
    recommender: Recommender, data: Dataset, users: np.ndarray, k: int, query: Query = EVERY_VISIT
) -> np.ndarray:
    """What the service would answer each of these users: [users, k], padded with -1."""
    lists = np.full((len(users), k), -1)
    for row, user in enumerate(users):
        pois = recommender.recommend(data.history(user), replace(query, k=k)).pois
        lists[row, : len(pois)] = pois
    return lists
