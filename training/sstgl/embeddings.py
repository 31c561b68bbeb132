"""What a fit returns. Free of torch, so that it can cross to a process that has faiss."""

from dataclasses import dataclass

import numpy as np

# For each epoch: "epoch", "loss", and "recall", which is None without validation data.
Curve = list[dict[str, float | None]]


@dataclass(frozen=True)
class Embeddings:
    """Rows are those of the dataset. A user or place with no check-in is all zeros."""

    users: np.ndarray  # float32 [users, dimensions], after the readout
    pois: np.ndarray  # float32 [POIs, dimensions]
    weights: np.ndarray  # float32 [users + POIs, dimensions]: layer 0, for a warm start
    best_epoch: int
    curve: Curve

    def scores(self, users: np.ndarray) -> np.ndarray:
        """Equation 5."""
        return self.users[users] @ self.pois.T
