"""Turns the flags of `wherenext evaluate` into data and settings, or a message."""

from contextlib import closing
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from wherenext.app.database.engine import Database
from wherenext.app.importing.dataset import read_dataset
from wherenext.app.importing.options import ImportOptions
from wherenext.app.jobs.result import stored_tuning, with_tuning
from wherenext.app.jobs.train import load_dataset
from wherenext.app.problem import Problem
from wherenext.app.settings import Settings
from wherenext.training.config import TrainingConfig
from wherenext.training.evaluation.compare import METHODS, PRODUCT
from wherenext.training.split import MIN_POIS, Split, new_visits
from wherenext.training.sstgl.config import SstglConfig


def chosen_methods(flag: str | None, protocol: str) -> list[str]:
    possible = [method for method in METHODS if method != PRODUCT or protocol == "product"]
    methods = [method.strip().lower() for method in flag.split(",")] if flag else possible
    for method in methods:
        if method not in possible:
            raise Problem(
                f"--methods: the {protocol} protocol has no {method!r}. "
                f"Choose from {', '.join(possible)}."
            )
    return list(dict.fromkeys(methods))


def configured(config: TrainingConfig, preset: str | None, flags: list[str]) -> TrainingConfig:
    pairs = (flag.partition("=") for flag in flags)
    changes = {name: None if value == "null" else value for name, _, value in pairs}
    try:
        sstgl = (SstglConfig.paper() if preset else config.sstgl).replace(**changes)
    except ValidationError as error:
        first = error.errors()[0]
        known = f"Choose from {', '.join(SstglConfig.model_fields)}"
        reason = known if first["type"] == "extra_forbidden" else first["msg"]
        raise Problem(f"--set {first['loc'][0]}: {reason}.") from None
    return config.model_copy(update={"sstgl": sstgl})


def from_database(settings: Settings) -> tuple[Split, TrainingConfig]:
    """With the settings that its next training would use."""
    with closing(Database.open(settings)) as database:
        with database.read() as connection:
            config = with_tuning(settings.training, stored_tuning(connection))
        return Split.by_time(load_dataset(database)), config


def from_files(
    checkins: list[Path],
    validation: Path | None,
    test: Path | None,
    pois: Path | None,
    options: ImportOptions,
) -> Split:
    if not checkins:
        raise Problem("--pois, --validation and --test go with a file of check-ins to train on.")
    if validation and not test:
        raise Problem("--validation needs --test. Leave both out to split the check-ins by time.")
    parts = [checkins, [validation] if validation else [], [test] if test else []]
    data, part = read_dataset(parts, pois, options)
    return Split.given(data, part) if test else Split.by_time(data)


def check_enough(split: Split, protocol: str) -> None:
    times = split.data.time
    if not len(times):
        raise Problem("There are no check-ins. Name a file of them, or run `wherenext import`.")
    if protocol == "replay":
        if np.isnan(times).any():
            raise Problem("--protocol replay needs a time for every check-in.")
    elif not len(new_visits(split.before_test, split.test)[0]) or not len(split.train):
        raise Problem(
            f"Nothing to test on. That takes users with {MIN_POIS} or more different places, "
            "or a --test file with places that are new to their users."
        )
