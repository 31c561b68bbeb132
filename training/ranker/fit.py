"""Fits a ranker with a softmax loss over each list."""

import torch

from recommender.ranker import Ranker
from training.ranker.examples import Examples


def fit_ranker(
    examples: Examples, seed: int, units=32, steps=600, lr=0.02, decay=0.1, batch=64, dropout=0.0
) -> Ranker:
    torch.manual_seed(seed)
    features, targets, offsets = map(torch.from_numpy, examples)
    targets = targets / targets.sum(dim=1).mean()
    sample = features[:: max(1, len(features) // 1000)].flatten(0, 1).float()
    mean, spread = sample.mean(dim=0), sample.std(dim=0)
    # A feature that this data lacks gets no weight, so it does no harm when it first appears.
    scale = torch.where(spread > 1e-2, 1 / spread, 0)

    size = features.shape[-1]
    hidden, output = torch.nn.Linear(size, units), torch.nn.Linear(units, 1, bias=False)
    linear = torch.zeros(size, requires_grad=True)
    parameters = [linear, *hidden.parameters(), *output.parameters()]
    optimizer = torch.optim.AdamW(parameters, lr, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, lr, total_steps=steps, pct_start=0.1, anneal_strategy="linear"
    )
    for _ in range(steps):
        lists = torch.randint(len(features), (batch,))
        x = (features[lists].float() - mean) * scale  # [lists, width, features]
        h = hidden(x).relu()
        if dropout:
            h = h * torch.nn.functional.dropout(torch.ones(batch, 1, units), dropout)
        scores = x @ linear + output(h).squeeze(-1) + offsets[lists]
        loss = -(targets[lists] * scores.log_softmax(dim=1)).sum() / batch
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()

    # The scaling is folded into the weights, so that serving skips it.
    weights = hidden.weight * scale
    arrays = linear * scale, weights, hidden.bias - weights @ mean, output.weight[0]
    return Ranker(*(array.detach().numpy() for array in arrays))
