"""Searches SSTGL's settings on validation data. It imports torch."""

import math
import time
from typing import Any

import optuna

from wherenext.training.config import Progress, silent
from wherenext.training.dataset import Dataset
from wherenext.training.split import Split
from wherenext.training.sstgl.config import PRETEXT, SPATIAL, TEMPORAL, SstglConfig, Variant
from wherenext.training.sstgl.fit import Validation, fit
from wherenext.training.sstgl.views import usable_variants

# The best of many noisy trials looks this much better than it is, so less is not worth a change.
LEAST_GAIN = 1.01


def tune(
    data: Dataset, config: SstglConfig, budget_seconds: float, progress: Progress = silent
) -> SstglConfig:
    """Each user's newest places stay unseen, since the quality gate measures on them."""
    split = Split.by_time(data, min_pois=2)
    return search(split.train, split.validation, config, budget_seconds, progress=progress)


def search(
    train: Dataset,
    validation: Dataset,
    config: SstglConfig,
    budget_seconds: float = math.inf,
    trials: int | None = None,
    progress: Progress = silent,
) -> SstglConfig:
    """The first trial is `config`. Settings that it was given explicitly are left alone."""
    deadline = time.monotonic() + budget_seconds
    check = Validation(train, validation, config)
    if not check:
        return config
    variants = usable_variants(train, config)
    tried: list[tuple[float, SstglConfig]] = []

    def between_epochs(_: str, done: float) -> None:
        left = deadline - time.monotonic()
        progress("Tuning", (len(tried) + done) / trials if trials else 1 - left / budget_seconds)
        if left < 0:
            raise optuna.TrialPruned

    def score(candidate: SstglConfig) -> float:
        tried.append((check.recall(fit(train, candidate, validation, between_epochs)), candidate))
        return tried[-1][0]

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=6, seed=config.seed)
    optuna.create_study(direction="maximize", sampler=sampler).optimize(
        lambda trial: score(_suggest(trial, config, variants) if tried else config),
        n_trials=trials,
        timeout=budget_seconds,
    )
    if not tried:
        return config
    recall, best = max(tried, key=lambda trial: trial[0])
    return best if recall > LEAST_GAIN * tried[0][0] else config


def _suggest(trial: optuna.Trial, config: SstglConfig, variants: list[Variant]) -> SstglConfig:
    changes: dict[str, Any] = {}

    def choose(name: str, *values: Any) -> None:
        if name not in config.model_fields_set:
            changes[name] = trial.suggest_categorical(name, values)

    def scale(name: str, factor: float, around: float | None = None) -> None:
        if name not in config.model_fields_set:
            ratio = trial.suggest_float(name, 1 / factor, factor, log=True)
            changes[name] = float(
                f"{(getattr(config, name) if around is None else around) * ratio:.2g}"
            )

    choose("variant", *variants)
    variant = changes.get("variant", config.variant)
    if variant != config.variant:
        changes["links"] = config.linked  # or the paper's variants would lose for lack of them
    choose("layers", 2, 3, 4)
    scale("l2_weight", 3)
    scale("learning_rate", 2)
    if config.linked:
        scale("spatial_weight", 3)
        scale("temporal_weight", 3)
        choose("recency", 0.0, 1.5, 3.0)
    if variant != "lightgcn":
        scale("ssl_weight", 4, around=config.contrast_weight)
        scale("temperature", 2.5)
        choose("drop_ratio", 0.0, 0.1, 0.3)
    if variant in SPATIAL:
        choose("geohash_precision", 5, 6, 7)
    if variant in SPATIAL + TEMPORAL:
        choose("positives", 1, 2, 3)
    if variant in PRETEXT:
        choose("negative_share", 0.01, 0.05, 0.1, 0.2)
    for name, users in (("spatial_ratio", SPATIAL), ("temporal_ratio", TEMPORAL)):
        if variant in users and variant not in PRETEXT:
            choose(name, 0.1, 0.3, 0.5, 0.9)
    return config.replace(**changes)
