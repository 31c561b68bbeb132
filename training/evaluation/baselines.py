"""The methods to beat that need no training."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.sparse import csr_array

from wherenext.recommender.types import History
from wherenext.training.dataset import Dataset
from wherenext.training.evaluation.topk import rank_unvisited
from wherenext.training.split import visits


class Baseline(ABC):
    def __init__(self, data: Dataset) -> None:
        self.visited = visits(data)
        self.visitors = self.visited.sum(axis=0).astype(np.float32)

    @abstractmethod
    def scores(self, visited: csr_array) -> np.ndarray:
        """[histories, POIs] in, and out."""

    def rankings(self, users: np.ndarray, k: int) -> np.ndarray:
        """For users of the data that it was built on: [users, k], padded with -1."""
        return rank_unvisited(lambda some: self.scores(self.visited[some]), self.visited, users, k)

    def rank(self, history: History, k: int) -> np.ndarray:
        """For any history: [k], padded with -1."""
        pois = history.visited
        row = csr_array((np.ones(len(pois), bool), pois, [0, len(pois)]), (1, len(self.visitors)))
        return rank_unvisited(lambda _: self.scores(row), row, np.zeros(1, int), k)[0]


class Popularity(Baseline):
    """The most distinct visitors first."""

    def scores(self, visited: csr_array) -> np.ndarray:
        return np.tile(self.visitors, (visited.shape[0], 1))


class ItemKnn(Baseline):
    """The sum of cosine similarities to the visited places; popularity breaks ties.

    It goes from places to their visitors and back, so the similarity matrix is never built.
    """

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self.by_user = csr_array(self.visited / np.sqrt(np.maximum(self.visitors, 1)))
        self.by_poi = csr_array(self.by_user.T)
        self.tie_break = 1e-6 * self.visitors / self.visitors.max(initial=1)

    def scores(self, visited: csr_array) -> np.ndarray:
        return (visited @ self.by_poi @ self.by_user).toarray() + self.tie_break
