"""The figure that early stopping and tuning watch."""

import numpy as np

from training.dataset import Dataset
from training.evaluation.metrics import recall
from training.evaluation.ranking import rank_unvisited
from training.evaluation.split import new_places, visits
from training.sstgl.config import SstglConfig
from training.sstgl.embeddings import Embeddings


class Validation:
    def __init__(self, known: Dataset, later: Dataset, config: SstglConfig) -> None:
        self.visited, self.k = visits(known), config.stop_cutoff
        users, targets = new_places(known, later)
        # The same users whatever the seed, so that runs can be compared.
        sample = np.random.default_rng(0).permutation(len(users))[: config.validation_users]
        self.users, self.targets = users[sample], targets[sample]

    def __bool__(self) -> bool:
        return len(self.users) > 0

    def recall(self, embeddings: Embeddings) -> float:
        rankings = rank_unvisited(embeddings.scores, self.visited, self.users, self.k)
        return recall(rankings, self.targets, self.k)
