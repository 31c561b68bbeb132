"""Compares methods on held-out check-ins, under the paper or the product protocol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import Query
from wherenext.training import pipeline
from wherenext.training.config import Progress, TrainingConfig
from wherenext.training.evaluation.baselines import ItemKnn, Popularity
from wherenext.training.evaluation.metrics import (
    CUTOFFS,
    by_activity,
    by_popularity,
    measure,
    recall,
)
from wherenext.training.evaluation.topk import rank_unvisited
from wherenext.training.process import TorchProcess
from wherenext.training.ranker.build_model import catalogue_of
from wherenext.training.split import Split, new_visits, visits
from wherenext.training.sstgl.config import VARIANTS, SstglConfig
from wherenext.training.sstgl.embeddings import Curve, Embeddings
from wherenext.training.sstgl.views import usable_variants

BASELINES = {"popularity": Popularity, "item-knn": ItemKnn}
PRODUCT = "wherenext"
METHODS = (*BASELINES, *VARIANTS, PRODUCT)
DEPTH = max(CUTOFFS)


@dataclass(frozen=True)
class Run:
    rankings: np.ndarray
    discoveries: np.ndarray  # default lists, for `discovery_users`
    curve: Curve = field(default_factory=list)


class Experiment:
    """Test check-ins reach only `users` and `targets`, never a model."""

    def __init__(
        self,
        split: Split,
        protocol: Literal["paper", "product"],
        config: TrainingConfig,
        policy: Policy,
        torch: TorchProcess,
    ) -> None:
        self.protocol, self.config, self.policy, self.torch = protocol, config, policy, torch
        self.train, self.validation = split.train, split.validation
        self.known = self.train if protocol == "paper" else split.before_test
        self.visited = visits(split.before_test)
        self.users, self.targets = new_visits(split.before_test, split.test)
        self.listed = catalogue_of(split.before_test, policy).listing.listed
        worth_it = split.test.select(self.listed[split.test.poi])
        self.discovery_users, self.discovery_targets = new_visits(split.before_test, worth_it)

    def run(self, method: str, sstgl: SstglConfig, progress: Progress) -> Run:
        if method in BASELINES:
            baseline = BASELINES[method](self.known)
            return Run(*self._rank(lambda users: baseline.scores(baseline.visited[users])))
        if method == PRODUCT:
            config = self.config.model_copy(update={"sstgl": sstgl})
            model = pipeline.train(self.known, config, self.policy, progress).model
            recommender = Recommender(catalogue_of(self.known, self.policy), model)
            return Run(
                pipeline.rankings(recommender, self.known, self.users, DEPTH),
                pipeline.rankings(recommender, self.known, self.discovery_users, 20, Query()),
            )
        stopped = final = self.fit(sstgl, progress)
        if self.protocol == "product":
            final = self._fit(self.known, sstgl, epochs=stopped.best_epoch, progress=progress)
        return Run(*self._rank(final.scores), stopped.curve)

    def fit(self, sstgl: SstglConfig, progress: Progress) -> Embeddings:
        return self._fit(self.train, sstgl, self.validation, progress=progress)

    def tune(self, sstgl: SstglConfig, trials: int, progress: Progress) -> SstglConfig:
        parts = self.train, self.validation
        return self.torch.call(
            "wherenext.training.tuning:search", *parts, sstgl, trials=trials, progress=progress
        )

    def _fit(self, *args: Any, **kwargs: Any) -> Embeddings:
        return self.torch.call("wherenext.training.sstgl.fit:fit", *args, **kwargs)

    def _rank(self, score: Any) -> tuple[np.ndarray, np.ndarray]:
        def if_listed(users: np.ndarray) -> np.ndarray:
            return np.where(self.listed, score(users), -np.inf)

        everything = rank_unvisited(score, self.visited, self.users, DEPTH)
        return everything, rank_unvisited(if_listed, self.visited, self.discovery_users, 20)

    def measure(self, run: Run) -> dict[str, float]:
        metrics = measure(run.rankings, self.targets)
        if len(self.discovery_users):
            metrics["recall@20_worth_discovering"] = recall(
                run.discoveries, self.discovery_targets, 20
            )
        return metrics


Results = dict[str, dict[str, float]]  # a row of figures for each method

# The paper's grids, and the variants that each setting matters to.
SWEEPS = {
    "temperature": ((0.1, 0.2, 0.5, 1.0), ("sep", "tep")),
    "spatial_ratio": ((0.1, 0.3, 0.5, 0.7, 0.9), ("sep",)),
    "temporal_ratio": ((0.1, 0.3, 0.5, 0.7, 0.9), ("tep",)),
    "negative_share": ((0.01, 0.05, 0.1, 0.2), ("scl", "tcl")),
}


@dataclass(frozen=True)
class Comparison:
    """Figures are means over the seeds; curves are those of the first seed."""

    protocol: str
    users: int
    seeds: int
    skipped: list[str]  # variants whose similarity the data lacks
    metrics: Results = field(default_factory=dict)
    deviations: Results = field(default_factory=dict)
    by_activity: Results = field(default_factory=dict)
    by_popularity: Results = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    sweeps: dict[str, Results] = field(default_factory=dict)  # recall on validation data


def compare(
    experiment: Experiment, methods: Sequence[str], seeds: int, trials: int, progress: Progress
) -> Comparison:
    """With `trials`, each graph model is first tuned in that many fits."""
    usable = usable_variants(experiment.train, experiment.config.sstgl)
    skipped: list[str] = [method for method in methods if method in set(VARIANTS) - set(usable)]
    result = Comparison(experiment.protocol, len(experiment.users), seeds, skipped)
    places, visitors = (
        experiment.visited.sum(axis=1)[experiment.users],
        experiment.visited.sum(axis=0),
    )
    for method in (method for method in methods if method not in skipped):
        config, step = experiment.config.sstgl, _named(method, progress)
        if method in VARIANTS:
            config = config.replace(variant=method)
            config = experiment.tune(config, trials, step) if trials else config
            result.settings[method] = config.model_dump()
        runs = [
            experiment.run(method, config.replace(seed=config.seed + number), step)
            for number in range(1 if method in BASELINES else seeds)
        ]
        metrics = [experiment.measure(run) for run in runs]
        result.metrics[method] = _across(np.mean, metrics)
        result.deviations[method] = _across(np.std, metrics)
        activity = [by_activity(run.rankings, experiment.targets, places) for run in runs]
        result.by_activity[method] = _across(np.mean, activity)
        popularity = [by_popularity(run.rankings, experiment.targets, visitors) for run in runs]
        result.by_popularity[method] = _across(np.mean, popularity)
        if runs[0].curve:
            result.curves[method] = runs[0].curve
    return result


def sweep(experiment: Experiment, progress: Progress) -> dict[str, Results]:
    """The best validation recall at each value of τ, r and ρ."""
    usable = usable_variants(experiment.train, experiment.config.sstgl)
    sweeps: dict[str, Results] = {}
    for setting, (values, variants) in SWEEPS.items():
        for variant in (variant for variant in variants if variant in usable):
            row = sweeps.setdefault(setting, {})[variant] = {}
            for value in values:
                config = experiment.config.sstgl.replace(variant=variant, **{setting: value})
                curve = experiment.fit(
                    config, _named(f"{variant}, {setting} {value}", progress)
                ).curve
                row[str(value)] = max((epoch["recall"] or 0 for epoch in curve), default=0)
    return sweeps


def _named(name: str, progress: Progress) -> Progress:
    return lambda stage, done: progress(f"{name}: {stage}", done)


def _across(summary: Callable, runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(summary([run[name] for run in runs])) for name in runs[0]}
