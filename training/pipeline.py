"""A whole training run. Fit the rankers on a slice that nothing else has seen; refit the rest."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wherenext.recommender.model import Model
from wherenext.recommender.policy import Policy
from wherenext.recommender.ranker import Ranker
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.retriever import Retriever
from wherenext.recommender.types import Query
from wherenext.training.config import Progress, TrainingConfig, silent
from wherenext.training.dataset import Dataset
from wherenext.training.evaluation.metrics import recall
from wherenext.training.process import TorchProcess
from wherenext.training.ranker.batch import Examples
from wherenext.training.ranker.build_model import build_model, catalogue_of
from wherenext.training.ranker.examples import collect, discovery_cases, next_cases
from wherenext.training.split import TEST, Split, new_visits
from wherenext.training.sstgl.embeddings import Embeddings

# With fewer lists than this, a fitted ranker is no better than the blend that is set by hand.
FEWEST_LISTS = 200
MAX_VALIDATION_USERS = 1000
# For measures that count every visit, errands included.
EVERY_VISIT = Query(include_unlisted=True, max_per_chain=0)
_FIT_EMBEDDINGS = "wherenext.training.sstgl.fit:fit"


@dataclass(frozen=True)
class Trained:
    model: Model
    metrics: dict[str, Any]


def train(
    data: Dataset, config: TrainingConfig, policy: Policy, progress: Progress = silent
) -> Trained:
    started, seed = time.perf_counter(), config.sstgl.seed
    rng = np.random.default_rng(seed)
    newest = Split.by_time(data, min_pois=2).part == TEST
    past, future = data.select(~newest), data.select(newest)
    users, targets = new_visits(past, future)
    order = rng.permutation(len(users))
    val_users, train_users = np.split(order, [min(len(users) // 5, MAX_VALIDATION_USERS)])
    val_users, train_users = np.sort(val_users), train_users[: config.ranker_users]
    timed_rows = rng.permutation(np.flatnonzero(newest & ~np.isnan(data.time)))

    with TorchProcess() as torch:

        def fit(examples: Examples | None) -> Ranker | None:
            if examples is None or len(examples.features) < FEWEST_LISTS:
                return None
            return torch.call("wherenext.training.ranker.fit:fit_ranker", examples, seed)

        draft: Embeddings = torch.call(
            _FIT_EMBEDDINGS, past, config.sstgl, future, progress=progress
        )
        progress("Fitting the rankers", 0)
        model = build_model(past, draft.users, draft.pois)
        draft_retriever = Retriever(catalogue_of(past, policy), model)
        progress("Fitting the rankers", 0.2)
        cases = discovery_cases(draft_retriever, past, future, users[train_users], seed)
        ranker = fit(collect(draft_retriever, cases, seed))
        progress("Fitting the rankers", 0.6)
        cases = next_cases(draft_retriever, data, timed_rows[: config.next_checkins])
        next_ranker = fit(collect(draft_retriever, cases, seed))
        recommender = Recommender(draft_retriever.catalogue, replace(model, ranker=ranker))
        quality = _quality(recommender, past, users[val_users], targets[val_users])
        progress("Fitting the rankers", 1)
        del model, draft_retriever, recommender, cases

        final: Embeddings = torch.call(
            _FIT_EMBEDDINGS,
            data,
            config.sstgl,
            start=draft,
            epochs=max(2, draft.best_epoch // 4),
            progress=lambda _, done: progress("Refitting on all check-ins", done),
        )
    model = build_model(data, final.users, final.pois)
    metrics = {
        "users": len(model.user_keys),
        "pois": len(np.unique(data.poi)),
        "checkins": len(data),
        **quality,
        "curve": draft.curve,
        "seconds": round(time.perf_counter() - started, 1),
    }
    return Trained(replace(model, ranker=ranker, next_ranker=next_ranker), metrics)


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


def _quality(
    recommender: Recommender, past: Dataset, users: np.ndarray, targets: csr_array
) -> dict[str, Any]:
    """On the newest slice of users whom the ranker was not fitted on."""
    ours = popular = None
    if len(users):
        ours, popular = (
            recall(rankings(method, past, users, 20), targets, 20)
            for method in (recommender, Recommender(recommender.catalogue, None))
        )
    return {
        "held_out_users": len(users),
        "recall_at_20": ours,
        "popularity_recall_at_20": popular,
        "ratio_to_popularity": ours / popular if ours is not None and popular else None,
    }
