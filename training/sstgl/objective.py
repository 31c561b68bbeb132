"""The joint objective, equation 16, divided by the number of edges and estimated from samples.

Autograd sees only the few rows that a loss looks at. `_backpropagate` carries their gradients
through the graph, so no table of all nodes is ever allocated in a step.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import normalize

from wherenext.training.dataset import Dataset
from wherenext.training.sstgl.config import SstglConfig
from wherenext.training.sstgl.graph import Graph, Readout
from wherenext.training.sstgl.links import poi_links, recency_weights
from wherenext.training.sstgl.losses import contrastive_loss, ranking_loss
from wherenext.training.sstgl.sampling import Contrast, Edges, Pretext
from wherenext.training.sstgl.views import Views

EDGES_AT_ONCE = 16_384


class Rows:
    """Some nodes' vectors, for a loss to be differentiated by."""

    def __init__(self, z: torch.Tensor, nodes: np.ndarray) -> None:
        self._nodes = torch.as_tensor(nodes, dtype=torch.int64, device=z.device)
        self.vectors = torch.embedding(z, self._nodes).float().requires_grad_()

    def add_gradient_to(self, table: torch.Tensor) -> None:
        assert self.vectors.grad is not None
        table.index_add_(0, self._nodes.flatten(), self.vectors.grad.flatten(end_dim=-2))


class Objective:
    def __init__(
        self, data: Dataset, config: SstglConfig, rng: np.random.Generator, device: torch.device
    ) -> None:
        self.config, self.rng, self.device = config, rng, device
        self.edges = Edges(data)
        self.dtype = getattr(torch, config.precision)
        weights = recency_weights(data, config.recency if config.linked else 0)
        links = poi_links(data, config) if config.linked else None
        self.graph = Graph(weights, device, self.dtype, links)
        self._edge_weights = weights.data.astype(np.float32)  # in the order of `edges`
        self.views = Views(data, self.edges, config)
        self.pretext = Pretext(self.edges, self.views.similarities, config)
        self.view_graphs: list[Graph] = []
        shape = len(self.edges.degree), config.dimensions
        self.readout = Readout(shape, config.layers, device, self.dtype)
        self.gradient = torch.zeros(shape, device=device)  # of the last call, by x
        self._slopes = torch.zeros(shape, device=device)  # by a readout, until backpropagated
        counted = self.edges.degree if config.weigh_by_degree else self.edges.degree > 0
        decay = 2 * config.l2_weight * counted[:, None] / max(len(self.edges), 1)
        self._decay = torch.as_tensor(decay, dtype=torch.float32, device=device)

    def redraw_views(self) -> None:
        """With links, the scored graph is itself the first view, which saves a propagation."""
        if self.config.variant != "lightgcn":
            self.view_graphs = [self.graph] if self.config.linked else []
            while len(self.view_graphs) < 2:
                self.view_graphs.append(Graph(self.views.draw(self.rng), self.device, self.dtype))

    def __call__(self, x: torch.Tensor, batch: np.ndarray) -> torch.Tensor:
        """`x` is layer 0 of every node, and `batch` is [groups, size] edges."""
        z = self.readout(self.graph, x)
        loss = self._penalty(x) + self._ranking(z, batch)
        if not self.view_graphs:
            self._backpropagate(self.graph)
            return loss
        if self.view_graphs[0] is not self.graph:
            self._backpropagate(self.graph)
            z = self.readout(self.view_graphs[0], x)
        return loss + self._self_supervised(x, z)

    def _penalty(self, x: torch.Tensor) -> torch.Tensor:
        torch.mul(x, self._decay, out=self.gradient)
        return x.flatten() @ self.gradient.flatten() / 2

    def _ranking(self, z: torch.Tensor, batch: np.ndarray) -> torch.Tensor:
        """The weighted mean of equation 6's terms. Their gradient is left in `_slopes`."""
        users, pois, n = self.edges.user[batch], self.edges.poi[batch], self.edges.n_users
        negatives = self.edges.unvisited(users.ravel(), self.rng).reshape(batch.shape)
        weights = torch.as_tensor(self._edge_weights[batch] / batch.size, device=self.device)
        total = weights.new_zeros(())
        for some in np.array_split(np.arange(len(batch)), -(-batch.size // EDGES_AT_ONCE)):
            rows = [Rows(z, nodes) for nodes in (users[some], n + pois[some], n + negatives[some])]
            loss = (ranking_loss(*(each.vectors for each in rows)) * weights[some]).sum()
            loss.backward()
            total += loss.detach()
            for each in rows:
                each.add_gradient_to(self._slopes)
        return total

    def _self_supervised(self, x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        """Equation 15. `z` is the readout of the first view."""
        tasks = self.pretext.users(self.rng), self.pretext.pois(self.rng)
        anchors = [Rows(z, task.anchors) for task in tasks]
        z = self.readout(self.view_graphs[1], x)
        positives = [Rows(z, task.positives) for task in tasks]
        others = [Rows(z, task.others) for task in tasks]
        user_loss, poi_loss = map(
            self._contrast, tasks, zip(anchors, positives, others, strict=True)
        )
        weight = self.config.contrast_weight / len(self.edges)
        loss = weight * (user_loss + self.config.poi_weight * poi_loss)
        loss.backward()
        for graph, rows in zip(self.view_graphs, (anchors, positives + others), strict=True):
            for each in rows:
                each.add_gradient_to(self._slopes)
            self._backpropagate(graph)
        return loss.detach()

    def _contrast(self, task: Contrast, rows: Sequence[Rows]) -> torch.Tensor:
        anchors, positives, others = (
            normalize(each.vectors, dim=-1, eps=1e-6) if self.config.cosine else each.vectors
            for each in rows
        )
        false_negatives = torch.as_tensor(task.false_negatives, device=self.device)
        losses = contrastive_loss(
            anchors,
            positives,
            others,
            false_negatives,
            self.config.temperature,
            task.positives_in_denominator,
        )
        return losses @ torch.as_tensor(task.weights, dtype=losses.dtype, device=self.device)

    def _backpropagate(self, graph: Graph) -> None:
        # Adding across precisions would allocate a table, which the copy avoids.
        self.gradient += self._slopes.copy_(self.readout(graph, self._slopes))
        self._slopes.zero_()
