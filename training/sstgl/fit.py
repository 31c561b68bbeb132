"""The training loop, Algorithm 1, with early stopping."""

from dataclasses import replace

import numpy as np
import torch

from wherenext.recommender.pois import PoiRow, PoiTable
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
        self.pois, self.k = np.unique(known.poi), config.stop_cutoff
        self.visited = visits(known)[:, self.pois]
        users, targets = new_visits(known, later)
        # The same users whatever the seed, so that runs can be compared.
        sample = np.random.default_rng(0).permutation(len(users))[: config.validation_users]
        self.users, self.targets = users[sample], targets[sample]

    def __bool__(self) -> bool:
        return len(self.users) > 0

    def recall(self, embeddings: Embeddings) -> float:
        """Ranks only the places that have a vector."""
        scores = replace(embeddings, pois=embeddings.pois[self.pois]).scores
        best = rank_unvisited(scores, self.visited, self.users, self.k)
        return recall(np.append(self.pois, -1)[best], self.targets, self.k)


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
    """Its graph holds only the visited places, which may be a small part of the catalogue."""

    def __init__(self, data: Dataset, config: SstglConfig, start: Embeddings | None = None) -> None:
        self.config, self.rng = config, np.random.default_rng(config.seed)
        use_cuda = config.device == "auto" and torch.cuda.is_available()
        device = torch.device("cuda" if use_cuda else "cpu")
        pois = np.unique(data.poi)
        self._rows = np.concatenate([np.arange(data.n_users), data.n_users + pois])
        self._shape = data.n_users + data.n_pois, config.dimensions
        self.objective = Objective(_renumbered(data, pois), config, self.rng, device)
        self.edges = self.objective.edges

        shape = len(self.edges.degree), config.dimensions
        x = INITIAL_SCALE * self.rng.standard_normal(shape, dtype=np.float32)
        if start is not None:
            learnt = start.weights[self._rows]
            np.copyto(x, learnt, where=learnt.any(axis=1, keepdims=True))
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
        users, pois = np.split(self._padded(z), [self.edges.n_users])
        return Embeddings(users, pois, self._padded(self.average), epoch, curve)

    def _padded(self, table: torch.Tensor) -> np.ndarray:
        """With a row of zeros for each place that nobody visited."""
        padded = np.zeros(self._shape, np.float32)
        padded[self._rows] = table.to("cpu", torch.float32).numpy()
        return padded


def _renumbered(data: Dataset, pois: np.ndarray) -> Dataset:
    """With only these places, and only what SSTGL reads of them."""
    table = data.pois
    rows = (
        PoiRow(row, table.lat[poi], table.lon[poi], region=table.region[poi])
        for row, poi in enumerate(pois.tolist())
    )
    poi = np.searchsorted(pois, data.poi).astype(np.int32)
    return replace(data, poi=poi, pois=PoiTable.from_rows(rows))
