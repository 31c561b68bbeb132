"""The edges of the user-POI graph, and the samples that training draws from them."""

import numpy as np

from training.dataset import Dataset
from training.evaluation.split import visits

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
