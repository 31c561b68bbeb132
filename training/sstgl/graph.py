"""The LightGCN backbone."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import embedding_bag

# `embedding_bag` allocates its result, and a small one reuses the memory of the one before.
NODES_AT_ONCE = 32_768


class Graph:
    """A user-POI graph. Its nodes are the users, then the POIs."""

    def __init__(self, edges: csr_array, device: torch.device, dtype: torch.dtype) -> None:
        by_poi = edges.tocsc()
        neighbours = np.concatenate([edges.indices + edges.shape[0], by_poi.indices])
        offsets = np.concatenate([edges.indptr[:-1], by_poi.indptr + edges.nnz])
        degree = np.diff(offsets)
        scale = np.maximum(degree, 1).astype(np.float32) ** -0.5
        self._blocks = []
        for first in range(0, len(degree), NODES_AT_ONCE):
            nodes = slice(first, first + NODES_AT_ONCE)
            starts = offsets[first : nodes.stop + 1]
            others = neighbours[starts[0] : starts[-1]]
            weights = np.repeat(scale[nodes], degree[nodes]) * scale[others]
            self._blocks.append(
                (
                    nodes,
                    torch.as_tensor(others, dtype=torch.int32, device=device),
                    torch.as_tensor(starts[:-1] - starts[0], dtype=torch.int32, device=device),
                    torch.as_tensor(weights, dtype=dtype, device=device),
                )
            )

    def aggregate(self, z: torch.Tensor, plus: torch.Tensor, out: torch.Tensor) -> torch.Tensor:
        """Equation 3."""
        for nodes, others, starts, weights in self._blocks:
            sums = embedding_bag(others, z, starts, mode="sum", per_sample_weights=weights)
            torch.add(sums, plus[nodes], out=out[nodes])
        return out


class Readout:
    """Equation 4: the mean of layers 0 to L. Being linear and symmetric, it is its own gradient.

    It works in tables that it keeps: on a large graph, the page faults of fresh ones would take
    longer than the arithmetic. So a result lasts only until the next call.
    """

    def __init__(
        self, shape: tuple[int, int], layers: int, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._layers = layers
        self._share, *self._spare = torch.empty((3, *shape), dtype=dtype, device=device)

    def __call__(self, graph: Graph, x: torch.Tensor) -> torch.Tensor:
        z = self._share.copy_(x).div_(self._layers + 1)
        for layer in range(self._layers):
            z = graph.aggregate(z, self._share, self._spare[layer % 2])
        return z
