"""The paper's losses, one value for each row."""

import torch
from torch.nn.functional import softplus


def ranking_loss(
    users: torch.Tensor, visited: torch.Tensor, negatives: torch.Tensor
) -> torch.Tensor:
    """Equation 6. Each argument is [groups, size, d], and a group's edges share their negatives.

    In groups of one this is BPR; in larger ones, a sampled softmax for the same memory traffic.
    """
    return softplus((users @ negatives.mT).logsumexp(2) - (users * visited).sum(2))


def contrastive_loss(
    anchors: torch.Tensor,  # [n, d], from the first view
    positives: torch.Tensor,  # [Q, n, d], from the second
    others: torch.Tensor,  # [m, d], from the second
    false_negatives: torch.Tensor,  # [n, m], true where the other is no negative for the anchor
    temperature: float,
    positives_in_denominator: bool,
) -> torch.Tensor:
    """Equations 12 and 13 or, with the positives in the denominator, 14.

    Several positives are averaged outside the logarithm. Inside it, the easiest drowns the rest.
    """
    anchors = anchors / temperature
    logits = (anchors @ others.T).masked_fill_(false_negatives, torch.finfo(anchors.dtype).min)
    gap = logits.logsumexp(1) - (anchors * positives).sum(2).mean(0)
    return softplus(gap) if positives_in_denominator else gap * ~false_negatives.all(dim=1)
