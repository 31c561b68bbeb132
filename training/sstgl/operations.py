"""Two plain operations whose automatic gradients would pass over the whole table many times."""

from typing import Any

import numpy as np
import torch


def lookup(z: torch.Tensor, *nodes: np.ndarray) -> tuple[torch.Tensor, ...]:
    """`z[some]` for each array of nodes."""
    rows = (torch.as_tensor(some, dtype=torch.int64, device=z.device) for some in nodes)
    return _Lookup.apply(z, *rows)


def squared_norms(x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The weighted sum of the rows' squared lengths."""
    return _SquaredNorms.apply(x, weights)


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: torch.Tensor, *rows: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.shape, ctx.rows = z.shape, rows
        return tuple(torch.embedding(z, some) for some in rows)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        total = gradients[0].new_zeros(ctx.shape)
        for some, gradient in zip(ctx.rows, gradients, strict=True):
            total.index_add_(0, some.flatten(), gradient.flatten(end_dim=-2))
        return total, *(None for _ in gradients)


class _SquaredNorms(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(x, weights)
        return torch.linalg.vector_norm(x, dim=1).square() @ weights

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        x, weights = ctx.saved_tensors
        return x * (2 * gradients[0] * weights)[:, None], None
