"""The training loop, Algorithm 1, with early stopping."""

import numpy as np
import torch

from wherenext.training.config import Progress, silent
from wherenext.training.dataset import Dataset
from wherenext.training.evaluation.metrics import recall
from wherenext.training.evaluation.topk import rank_unvisited
from wherenext.training.split import new_visits, visits
from wherenext.training.sstgl.config import SstglConfig
from wherenext.training.sstgl.embeddings import Curve, Embeddings
from wherenext.training.sstgl.objective import Objective


class Validation:
    def __init__(self, known: Dataset, later: Dataset, config: SstglConfig) -> None:
        self.visited, self.k = visits(known), config.stop_cutoff
        users, targets = new_visits(known, later)
        # The same users whatever the seed, so that runs can be compared.
        sample = np.random.default_rng(0).permutation(len(users))[: config.validation_users]
        self.users, self.targets = users[sample], targets[sample]

    def __bool__(self) -> bool:
        return len(self.users) > 0

    def recall(self, embeddings: Embeddings) -> float:
        rankings = rank_unvisited(embeddings.scores, self.visited, self.users, self.k)
        return recall(rankings, self.targets, self.k)


INITIAL_SCALE = 0.1


def fit(
    data: Dataset,
    config: SstglConfig,
    validation: Dataset | None = None,
    progress: Progress = silent,
    start: Embeddings | None = None,
    epochs: int | None = None,
) -> Embeddings:
    """Returns the epoch that does best on `validation`, or else the last.

    `start` is an earlier fit of the same users and places; `epochs` replaces `max_epochs`.
    """
    trainer = Trainer(data, config, start)
    check = Validation(data, validation, config) if validation else None
    epochs = config.max_epochs if epochs is None else epochs
    curve: Curve = []
    best, best_recall = trainer.embeddings(0, curve), -1.0
    for epoch in range(1, epochs + 1 if len(data) else 0):
        curve.append({"epoch": epoch, "loss": trainer.epoch(), "recall": None})
        latest = trainer.embeddings(epoch, curve)
        progress("Learning embeddings", epoch / epochs)
        if not check:
            best = latest
            continue
        curve[-1]["recall"] = recall = check.recall(latest)
        if recall > best_recall:
            best, best_recall = latest, recall
        elif epoch - best.best_epoch >= config.patience:
            break
    return best


class Trainer:
    def __init__(self, data: Dataset, config: SstglConfig, start: Embeddings | None = None) -> None:
        self.config, self.rng = config, np.random.default_rng(config.seed)
        use_cuda = config.device == "auto" and torch.cuda.is_available()
        device = torch.device("cuda" if use_cuda else "cpu")
        self.objective = Objective(data, config, self.rng, device)
        self.edges = self.objective.edges

        shape = len(self.edges.degree), config.dimensions
        x = INITIAL_SCALE * self.rng.standard_normal(shape, dtype=np.float32)
        if start is not None:
            np.copyto(x, start.weights, where=start.weights.any(axis=1, keepdims=True))
        x[self.edges.degree == 0] = 0
        self.x = torch.as_tensor(x, device=device)
        self.x.grad = self.objective.gradient
        self.average = self.x.clone()
        self.optimizer = torch.optim.Adam([self.x], config.learning_rate, fused=True)

    def epoch(self) -> float:
        """One pass over the edges. Returns the mean loss."""
        self.objective.redraw_views()
        batches = self.edges.batches(self.config.steps_per_epoch, self.config.negatives, self.rng)
        total = 0.0
        for batch in batches:
            total += self.objective(self.x, batch).item()
            self.optimizer.step()
            self.average.lerp_(self.x, 1 - self.config.averaging)
        return total / len(batches)

    def embeddings(self, epoch: int, curve: Curve) -> Embeddings:
        z = self.objective.readout(self.objective.graph, self.average)
        users, pois = np.split(_array(z), [self.edges.n_users])
        return Embeddings(users, pois, _array(self.average), epoch, curve)


def _array(table: torch.Tensor) -> np.ndarray:
    return table.to("cpu", torch.float32, copy=True).numpy()
