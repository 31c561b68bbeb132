"""The pretext tasks: which nodes a step pulls together, and which it pushes apart."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from training.sstgl.config import PRETEXT, SstglConfig
from training.sstgl.edges import Edges
from training.sstgl.similarity import Similarity


@dataclass(frozen=True)
class Contrast:
    """Nodes of the graph, for the arguments of `contrastive_loss`."""

    anchors: np.ndarray
    weights: np.ndarray  # how many of the sum's terms each anchor stands for
    positives: np.ndarray
    others: np.ndarray
    alike: np.ndarray
    positives_in_denominator: bool = True


class Pretext:
    def __init__(self, edges: Edges, similarities: list[Similarity], config: SstglConfig) -> None:
        self.edges, self.similarities, self.config = edges, similarities, config

    def users(self, rng: np.random.Generator) -> Contrast:
        """Equation 14."""
        anchors, weights = self._anchors(self.edges.users, self.edges.user, rng)
        others = self.edges.users if self.config.full_denominator else anchors
        return Contrast(anchors, weights, anchors[None], others, anchors[:, None] == others)

    def pois(self, rng: np.random.Generator) -> Contrast:
        """Equations 12 and 13 for SCL and TCL, and otherwise the same task as for users."""
        config, everyone = self.config, self.edges.pois
        anchors, weights = self._anchors(everyone, self.edges.poi, rng)
        sources = self.similarities * (config.positives - 1)
        positives = np.stack([anchors, *(source.sample(anchors, rng) for source in sources)])

        others = everyone if config.full_denominator else anchors
        if config.variant in PRETEXT:
            others = rng.choice(everyone, ceil(config.negative_share * len(everyone)), False)
        alike = anchors[:, None] == others
        if config.variant in PRETEXT and self.similarities:
            alike[self.similarities[0].between(anchors, others).nonzero()] = True
        bounded = config.positives_in_denominator or config.variant not in PRETEXT
        n = self.edges.n_users
        return Contrast(n + anchors, weights, n + positives, n + others, alike, bounded)

    def _anchors(
        self, nodes: np.ndarray, edge_ends: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        terms = edge_ends if self.config.weigh_by_degree else nodes
        size = min(self.config.contrast_nodes, len(terms))
        anchors, repeats = np.unique(rng.choice(terms, size, replace=False), return_counts=True)
        return anchors, repeats * (len(terms) / size)
