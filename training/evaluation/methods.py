"""Runs any method under the paper or the product protocol."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from recommender.policy import Policy
from training.config import TrainingConfig
from training.evaluation.baselines import ItemKnn, Popularity
from training.evaluation.metrics import CUTOFFS
from training.evaluation.product import product_rankings
from training.evaluation.ranking import rank_unvisited
from training.evaluation.split import Split, new_places, visits
from training.progress import Progress
from training.sstgl.config import VARIANTS, SstglConfig
from training.sstgl.embeddings import Curve, Embeddings
from training.torch_process import TorchProcess

BASELINES = {"popularity": Popularity, "item-knn": ItemKnn}
PRODUCT = "wherenext"
METHODS = (*BASELINES, *VARIANTS, PRODUCT)
DEPTH = max(CUTOFFS)


@dataclass(frozen=True)
class Run:
    rankings: np.ndarray
    curve: Curve = field(default_factory=list)


class Bench:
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
        self.users, self.targets = new_places(split.before_test, split.test)

    def run(self, method: str, sstgl: SstglConfig, progress: Progress) -> Run:
        if method in BASELINES:
            baseline = BASELINES[method](self.known)
            return Run(self._rank(lambda users: baseline.scores(baseline.visited[users])))
        if method == PRODUCT:
            config = self.config.model_copy(update={"sstgl": sstgl})
            return Run(
                product_rankings(self.known, self.users, DEPTH, config, self.policy, progress)
            )
        stopped = final = self.fit(sstgl, progress)
        if self.protocol == "product":
            final = self._fit(self.known, sstgl, epochs=stopped.best_epoch, progress=progress)
        return Run(self._rank(final.scores), stopped.curve)

    def fit(self, sstgl: SstglConfig, progress: Progress) -> Embeddings:
        return self._fit(self.train, sstgl, self.validation, progress=progress)

    def tune(self, sstgl: SstglConfig, trials: int, progress: Progress) -> SstglConfig:
        parts = self.train, self.validation
        return self.torch.call(
            "training.tuning:search", *parts, sstgl, trials=trials, progress=progress
        )

    def _fit(self, *args: Any, **kwargs: Any) -> Embeddings:
        return self.torch.call("training.sstgl.fit:fit", *args, **kwargs)

    def _rank(self, score: Any) -> np.ndarray:
        return rank_unvisited(score, self.visited, self.users, DEPTH)
