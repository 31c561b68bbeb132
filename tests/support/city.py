"""A generated city as arrays, and a model that was really trained on it."""

import tempfile
from functools import cache
from pathlib import Path

from wherenext.app.demo.city import write_city
from wherenext.app.importing.dataset import read_dataset
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.training.config import TrainingConfig
from wherenext.training.pipeline import train
from wherenext.training.ranker.build_model import catalogue_of
from wherenext.training.split import Split

QUICK = TrainingConfig(
    sstgl={"max_epochs": 4, "dimensions": 32}, context_checkins=1200, next_checkins=1500
)


@cache
def city_split():
    with tempfile.TemporaryDirectory() as folder:
        checkins, pois = write_city(Path(folder), users=300, places=900)
        return Split.by_time(read_dataset([[checkins]], pois)[0])


@cache
def city():
    """All but each user's newest places."""
    return city_split().before_test


@cache
def trained_city():
    return train(city(), QUICK, Policy())


def city_recommender():
    """With a catalogue of its own, which a test may change."""
    return Recommender(catalogue_of(city(), Policy()), trained_city().model)
