"""Compares methods on held-out check-ins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from training.evaluation.groups import by_activity, by_popularity
from training.evaluation.methods import BASELINES, Bench
from training.evaluation.metrics import measure
from training.progress import Progress
from training.sstgl.config import VARIANTS
from training.sstgl.embeddings import Curve
from training.sstgl.views import usable_variants

Table = dict[str, dict[str, float]]  # a row of figures for each method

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
    metrics: Table = field(default_factory=dict)
    deviations: Table = field(default_factory=dict)
    by_activity: Table = field(default_factory=dict)
    by_popularity: Table = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    sweeps: dict[str, Table] = field(default_factory=dict)  # recall on validation data


def compare(
    bench: Bench, methods: Sequence[str], seeds: int, trials: int, progress: Progress
) -> Comparison:
    """With `trials`, each graph model is first tuned in that many fits."""
    usable = usable_variants(bench.train, bench.config.sstgl)
    skipped: list[str] = [method for method in methods if method in set(VARIANTS) - set(usable)]
    result = Comparison(bench.protocol, len(bench.users), seeds, skipped)
    places, visitors = bench.visited.sum(axis=1)[bench.users], bench.visited.sum(axis=0)
    for method in (method for method in methods if method not in skipped):
        config, step = bench.config.sstgl, _named(method, progress)
        if method in VARIANTS:
            config = config.but(variant=method)
            config = bench.tune(config, trials, step) if trials else config
            result.settings[method] = config.model_dump()
        runs = [
            bench.run(method, config.but(seed=config.seed + number), step)
            for number in range(1 if method in BASELINES else seeds)
        ]
        metrics = [measure(run.rankings, bench.targets) for run in runs]
        result.metrics[method] = _across(np.mean, metrics)
        result.deviations[method] = _across(np.std, metrics)
        activity = [by_activity(run.rankings, bench.targets, places) for run in runs]
        result.by_activity[method] = _across(np.mean, activity)
        popularity = [by_popularity(run.rankings, bench.targets, visitors) for run in runs]
        result.by_popularity[method] = _across(np.mean, popularity)
        if runs[0].curve:
            result.curves[method] = runs[0].curve
    return result


def sweep(bench: Bench, progress: Progress) -> dict[str, Table]:
    """The best validation recall at each value of τ, r and ρ."""
    usable = usable_variants(bench.train, bench.config.sstgl)
    sweeps: dict[str, Table] = {}
    for setting, (values, variants) in SWEEPS.items():
        for variant in (variant for variant in variants if variant in usable):
            row = sweeps.setdefault(setting, {})[variant] = {}
            for value in values:
                config = bench.config.sstgl.but(variant=variant, **{setting: value})
                curve = bench.fit(config, _named(f"{variant}, {setting} {value}", progress)).curve
                row[str(value)] = max((epoch["recall"] or 0 for epoch in curve), default=0)
    return sweeps


def _named(name: str, progress: Progress) -> Progress:
    return lambda stage, done: progress(f"{name}: {stage}", done)


def _across(summary: Callable, runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(summary([run[name] for run in runs])) for name in runs[0]}
