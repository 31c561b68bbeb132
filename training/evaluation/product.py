"""The whole product as one method among those that are compared."""

import numpy as np

from recommender.policy import Policy
from recommender.recommender import Recommender
from training import pipeline
from training.config import TrainingConfig
from training.dataset import Dataset
from training.progress import Progress, silent
from training.ranker.tables import catalogue_of


def product_rankings(
    train: Dataset,
    users: np.ndarray,
    k: int,
    config: TrainingConfig,
    policy: Policy,
    progress: Progress = silent,
) -> np.ndarray:
    model = pipeline.train(train, config, policy, progress).model
    return pipeline.rankings(Recommender(catalogue_of(train, policy), model), train, users, k)
