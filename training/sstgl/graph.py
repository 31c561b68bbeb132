"""The LightGCN backbone."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import embedding_bag


class Graph:
    """A user-POI graph. Its nodes are the users, then the POIs."""

    def __init__(self, edges: csr_array, device: torch.device, dtype: torch.dtype) -> None:
        by_poi = edges.tocsc()
        neighbours = np.concatenate([edges.indices + edges.shape[0], by_poi.indices])
        offsets = np.concatenate([edges.indptr[:-1], by_poi.indptr + edges.nnz])
        degree = np.diff(offsets)
        scale = np.maximum(degree, 1).astype(np.float32) ** -0.5
        self.neighbours = torch.as_tensor(neighbours, dtype=torch.int32, device=device)
        self.offsets = torch.as_tensor(offsets, dtype=torch.int32, device=device)
        weights = np.repeat(scale, degree) * scale[neighbours]
        self.weights = torch.as_tensor(weights, dtype=dtype, device=device)

    def aggregate(self, z: torch.Tensor) -> torch.Tensor:
        """Equation 3."""
        return embedding_bag(
            self.neighbours,
            z,
            self.offsets,
            mode="sum",
            per_sample_weights=self.weights,
            include_last_offset=True,
        )

    def readout(self, x: torch.Tensor, layers: int) -> torch.Tensor:
        """Equation 4: the mean of layers 0 to L."""
        return _Readout.apply(x, self, layers)


class _Readout(torch.autograd.Function):
    """The readout is linear and symmetric, so it is its own backward pass and stores nothing."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, graph: Graph, layers: int) -> torch.Tensor:
        ctx.graph, ctx.layers = graph, layers
        z = share = x.detach().to(graph.weights.dtype) / (layers + 1)
        for _ in range(layers):
            z = graph.aggregate(z).add_(share)
        return z.to(x.dtype)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return ctx.graph.readout(gradients[0], ctx.layers), None, None
