"""The training loop: Algorithm 1."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import cross_entropy, normalize, softplus

from training.dataset import Dataset
from training.evaluation.metrics import recall
from training.evaluation.ranking import rank_unvisited
from training.evaluation.split import new_places, visits
from training.progress import Progress, silent
from training.sstgl.config import SstglConfig
from training.sstgl.embeddings import Embeddings
from training.sstgl.graph import Graph
from training.sstgl.similarity import Similarity


def fit(
    data: Dataset,
    config: SstglConfig,
    validation: Dataset | None = None,
    progress: Progress = silent,
    start: Embeddings | None = None,
    epochs: int | None = None,
) -> Embeddings:
    """Trains for at most `epochs`, and keeps the best on `validation`, or else the last."""
    rng = np.random.default_rng(config.seed)
    device = torch.device("cpu")
    edges = visits(data)
    n, (user, poi) = data.n_users, edges.nonzero()
    seen = np.concatenate([edges.sum(axis=1), edges.sum(axis=0)]) > 0
    pois = np.flatnonzero(seen[n:])
    x = rng.normal(0, 0.02, (len(seen), config.dimensions)).astype(np.float32)
    if start is not None:
        x = np.where(start.weights.any(axis=1, keepdims=True), start.weights, x)
    weights = torch.tensor(x * seen[:, None], requires_grad=True)
    best = Embeddings(x[:n] * 0, x[n:] * 0, x * 0, 0, [])
    if not len(data):
        return best
    decay = 2 * config.l2_weight / edges.nnz
    optimizer = torch.optim.Adam([weights], config.learning_rate, weight_decay=decay, fused=True)
    graph = Graph(edges, device)
    added = []
    if config.variant in ("sep", "step"):
        spatial = Similarity.spatial(data.places, pois, config.geohash_precision)
        added.append((spatial, config.spatial_ratio))
    if config.variant in ("tep", "step"):
        added.append((Similarity.temporal(data, config.window_hours), config.temporal_ratio))
    users, targets = new_places(data, validation or data)
    sample = rng.permutation(len(users))[: config.validation_users]
    users, targets = users[sample], targets[sample]

    def view() -> Graph:
        kept = rng.random(edges.nnz) >= config.drop_ratio
        pairs = [(user[kept], poi[kept])]
        for similarity, ratio in added:
            drawn = rng.integers(edges.nnz, size=int(ratio * edges.nnz))
            pairs.append((user[drawn], similarity.sample(poi[drawn], rng)))
        ends = np.hstack(pairs)
        return Graph(csr_array((np.ones(ends.shape[1], bool), ends), edges.shape), device)

    def rows(z: torch.Tensor, nodes: np.ndarray) -> torch.Tensor:
        return z.index_select(0, torch.as_tensor(nodes, dtype=torch.int64))

    curve: list[dict[str, float | None]] = []
    best_recall, epochs = -1.0, config.max_epochs if epochs is None else epochs
    for epoch in range(1, max(epochs, 1) + 1):
        views = [] if config.variant == "lightgcn" else [view(), view()]
        for batch in np.array_split(rng.permutation(edges.nnz), min(8, edges.nnz)):
            z = graph.readout(weights, config.layers)
            u, p, q = user[batch], n + poi[batch], n + rng.choice(pois, len(batch))
            loss = softplus((rows(z, u) * (rows(z, q) - rows(z, p))).sum(1)).mean()
            if views:
                z1, z2 = (one.readout(weights, config.layers) for one in views)
                for nodes in (u, p):
                    nodes = np.unique(nodes[: config.contrast_nodes])
                    logits = normalize(rows(z1, nodes)) @ normalize(rows(z2, nodes)).T
                    own = torch.arange(len(nodes))
                    loss += config.ssl_weight * cross_entropy(logits / config.temperature, own)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        vectors = graph.readout(weights.detach(), config.layers).numpy()
        now = Embeddings(vectors[:n], vectors[n:], weights.detach().numpy().copy(), epoch, curve)
        k = config.stop_cutoff
        score = (
            recall(rank_unvisited(now.scores, edges, users, k), targets, k) if len(users) else None
        )
        curve.append({"epoch": epoch, "loss": loss.item(), "recall": score})
        progress("Learning embeddings", epoch / max(epochs, 1))
        if score is None or score > best_recall:
            best, best_recall = now, score or 0
        elif epoch - best.best_epoch >= config.patience:
            break
    return best
