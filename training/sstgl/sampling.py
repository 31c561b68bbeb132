"""What a training step samples: the graph's edges, and the nodes of the pretext tasks."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from wherenext.training.dataset import Dataset
from wherenext.training.split import visits
from wherenext.training.sstgl.config import PRETEXT, SstglConfig
from wherenext.training.sstgl.similarity import Similarity

REDRAWS = 100


class Edges:
    def __init__(self, data: Dataset) -> None:
        self.matrix = visits(data)
        self.n_users, self.n_pois = self.matrix.shape
        self.user, self.poi = self.matrix.nonzero()
        # Of each node: the users, then the POIs.
        self.degree = np.concatenate([self.matrix.sum(axis=1), self.matrix.sum(axis=0)])
        self.users = np.flatnonzero(self.degree[: self.n_users])
        self.pois = np.flatnonzero(self.degree[self.n_users :])

    def __len__(self) -> int:
        return len(self.user)

    def batches(self, steps: int, group: int, rng: np.random.Generator) -> np.ndarray:
        """[steps, groups, group]: every edge in a random order, and a few again to fill up."""
        steps = min(steps, len(self))
        return np.resize(
            rng.permutation(len(self)), (steps, -(-len(self) // (steps * group)), group)
        )

    def unvisited(self, users: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A place for each user to rank below their own; any, if they have been everywhere."""
        pois = rng.choice(self.pois, len(users))
        wrong = np.flatnonzero(self.degree[users] < len(self.pois))
        for _ in range(REDRAWS):
            if not len(wrong):
                break
            wrong = wrong[self.matrix[users[wrong], pois[wrong]]]
            pois[wrong] = rng.choice(self.pois, len(wrong))
        return pois


@dataclass(frozen=True)
class Contrast:
    """Nodes of the graph, for the arguments of `contrastive_loss`."""

    anchors: np.ndarray
    weights: np.ndarray  # how many of the sum's terms each anchor stands for
    positives: np.ndarray
    others: np.ndarray
    false_negatives: np.ndarray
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
        sources = self.similarities * (config.positive_count - 1)
        positives = np.stack([anchors, *(source.sample(anchors, rng) for source in sources)])

        others = everyone if config.full_denominator else anchors
        if config.variant in PRETEXT:
            others = rng.choice(everyone, ceil(config.negative_share * len(everyone)), False)
        false_negatives = anchors[:, None] == others
        if config.variant in PRETEXT and self.similarities:
            false_negatives[self.similarities[0].between(anchors, others).nonzero()] = True
        bounded = config.positives_in_denominator or config.variant not in PRETEXT
        n = self.edges.n_users
        return Contrast(n + anchors, weights, n + positives, n + others, false_negatives, bounded)

    def _anchors(
        self, nodes: np.ndarray, edge_ends: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        terms = edge_ends if self.config.weigh_by_degree else nodes
        size = min(self.config.contrast_nodes, len(terms))
        anchors, repeats = np.unique(rng.choice(terms, size, replace=False), return_counts=True)
        return anchors, repeats * (len(terms) / size)
