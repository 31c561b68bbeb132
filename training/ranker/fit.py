"""Fits a ranker with a softmax loss over each list."""

import numpy as np
import torch

from wherenext.recommender.ranker import Ranker, unbounded
from wherenext.training.ranker.batch import Examples

UNITS = 32
LISTS_PER_STEP = 64
LEARNING_RATE = 0.02
# The strength of a Gaussian prior on the weights, which more lists outweigh.
PRIOR = 12


def fit_ranker(examples: Examples, seed: int) -> Ranker:
    torch.manual_seed(seed)
    features, targets, offsets = map(torch.from_numpy, examples[1:])
    count, _, size = features.shape
    targets = targets / targets.sum(dim=1).mean()
    sample = features[:: max(1, count // 1000)].flatten(0, 1).float()
    mean, spread = sample.mean(dim=0), sample.std(dim=0)
    # A feature that this data lacks gets no weight, so it does no harm when it first appears.
    scale = torch.where(spread > 1e-2, 1 / spread, 0)

    hidden, output = torch.nn.Linear(size, UNITS), torch.nn.Linear(UNITS, 1, bias=False)
    linear = torch.zeros(size, requires_grad=True)
    optimizer = torch.optim.Adam([hidden.bias], fused=True)
    penalised = [linear, hidden.weight, output.weight]
    optimizer.add_param_group({"params": penalised, "weight_decay": PRIOR / count})
    steps = 300 + count // 8
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, steps, pct_start=0.1, anneal_strategy="linear"
    )
    for _ in range(steps):
        lists = torch.randint(count, (LISTS_PER_STEP,))
        x = (features[lists].float() - mean) * scale  # [lists, width, features]
        scores = x @ linear + output(hidden(x).relu()).squeeze(-1) + offsets[lists]
        loss = -(targets[lists] * scores.log_softmax(dim=1)).sum() / LISTS_PER_STEP
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()

    # The scaling is folded into the weights, so that serving skips it.
    weights = hidden.weight * scale
    fitted = {
        "linear": linear * scale,
        "hidden": weights,
        "bias": hidden.bias - weights @ mean,
        "output": output.weight[0],
    }
    arrays = {name: part.detach().numpy() for name, part in fitted.items()}
    seen = torch.stack([sample.amin(dim=0) - spread / 2, sample.amax(dim=0) + spread / 2]).numpy()
    bounds = np.where(scale.numpy() > 0, seen, unbounded(size))
    return Ranker(np.array(examples.names), **arrays, bounds=bounds)
