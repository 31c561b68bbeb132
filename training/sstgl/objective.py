"""The joint objective, equation 16, divided by the number of edges and estimated from samples."""

import numpy as np
import torch
from torch.nn.functional import normalize

from training.dataset import Dataset
from training.sstgl.config import SstglConfig
from training.sstgl.edges import Edges
from training.sstgl.graph import Graph
from training.sstgl.losses import contrastive_loss, ranking_loss
from training.sstgl.operations import lookup, squared_norms
from training.sstgl.pretext import Contrast, Pretext
from training.sstgl.views import Views


class Objective:
    def __init__(
        self, data: Dataset, config: SstglConfig, rng: np.random.Generator, device: torch.device
    ) -> None:
        self.config, self.rng, self.device = config, rng, device
        self.edges = Edges(data)
        self.dtype = getattr(torch, config.precision)
        self.graph = Graph(self.edges.matrix, device, self.dtype)
        self.views = Views(data, self.edges, config)
        self.pretext = Pretext(self.edges, self.views.similarities, config)
        self.view_graphs: list[Graph] = []
        counted = self.edges.degree if config.weigh_by_degree else self.edges.degree > 0
        self.counted = torch.as_tensor(counted, dtype=torch.float32, device=device)

    def redraw_views(self) -> None:
        if self.config.variant != "lightgcn":
            views = (self.views.draw(self.rng) for _ in range(2))
            self.view_graphs = [Graph(view, self.device, self.dtype) for view in views]

    def __call__(self, x: torch.Tensor, batch: np.ndarray) -> torch.Tensor:
        """`x` is layer 0 of every node, and `batch` is [groups, size] edges."""
        ranking = self.ranking(x, batch)
        extra = self.config.l2_weight * squared_norms(x, self.counted)
        if self.view_graphs:
            extra = extra + self.config.ssl_weight * self.self_supervised(x)
        return ranking + extra / len(self.edges)

    def ranking(self, x: torch.Tensor, batch: np.ndarray) -> torch.Tensor:
        """The mean of equation 6's terms."""
        users, pois = self.edges.user[batch], self.edges.poi[batch]
        negatives = self.edges.unvisited(users.ravel(), self.rng).reshape(batch.shape)
        z, n = self.graph.readout(x, self.config.layers), self.edges.n_users
        return ranking_loss(*lookup(z, users, n + pois, n + negatives)).mean()

    def self_supervised(self, x: torch.Tensor) -> torch.Tensor:
        """Equation 15."""
        z1, z2 = (graph.readout(x, self.config.layers) for graph in self.view_graphs)
        users, pois = self.pretext.users(self.rng), self.pretext.pois(self.rng)
        first = lookup(z1, users.anchors, pois.anchors)
        second = lookup(z2, users.positives, users.others, pois.positives, pois.others)
        user_loss = self._contrast(users, first[0], *second[:2])
        return user_loss + self.config.poi_weight * self._contrast(pois, first[1], *second[2:])

    def _contrast(self, task: Contrast, *vectors: torch.Tensor) -> torch.Tensor:
        anchors, positives, others = (
            normalize(z, dim=-1, eps=1e-6) if self.config.cosine else z for z in vectors
        )
        alike = torch.as_tensor(task.alike, device=self.device)
        losses = contrastive_loss(
            anchors,
            positives,
            others,
            alike,
            self.config.temperature,
            task.positives_in_denominator,
        )
        return losses @ torch.as_tensor(task.weights, dtype=losses.dtype, device=self.device)
