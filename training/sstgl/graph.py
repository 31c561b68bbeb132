"""The LightGCN backbone."""

import numpy as np
import torch
from scipy.sparse import block_array, csr_array
from torch.nn.functional import embedding_bag

# `embedding_bag` allocates its result, and a small one reuses the memory of the one before.
NODES_AT_ONCE = 32_768


class Graph:
    """Weighted edges from users to POIs, and links between POIs. The users are the first nodes."""

    def __init__(
        self,
        edges: csr_array,
        device: torch.device,
        dtype: torch.dtype,
        links: csr_array | None = None,
    ) -> None:
        no_friends, no_links = (csr_array((n, n), dtype=np.float32) for n in edges.shape)
        quarters = [[no_friends, edges], [edges.T.tocsr(), no_links if links is None else links]]
        adjacency = block_array(quarters, format="csr", dtype=np.float32)
        scale = np.maximum(adjacency.sum(axis=1), 1) ** -0.5
        self._blocks = []
        for first in range(0, len(scale), NODES_AT_ONCE):
            nodes = slice(first, first + NODES_AT_ONCE)
            rows = adjacency[nodes]
            weights = np.repeat(scale[nodes], np.diff(rows.indptr)) * scale[rows.indices]
            self._blocks.append(
                (
                    nodes,
                    torch.as_tensor(rows.indices, dtype=torch.int32, device=device),
                    torch.as_tensor(rows.indptr[:-1], dtype=torch.int32, device=device),
                    torch.as_tensor(weights * rows.data, dtype=dtype, device=device),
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
