"""Each place's best neighbours of every kind, as one pruned sparse table."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from recommender.compiled import kernel
from recommender.geo import to_points
from recommender.model import NEIGHBOURS
from recommender.selection import best
from training.dataset import Dataset

KEPT = {"together": 48, "regression": 32, "sequence": 32, "transition": 16, "near": 16}
# Co-visits grow with the square of a history, so only the newest places of each count.
MAX_PLACES_PER_USER = 500
TRANSITION_SECONDS = 2 * 3600
_BLOCK = 2048
P = dict(ua=0.25, a=0.5, b=0.5, shrink=3, ridge=30.0, pool=96, lags=10, back=0.5)


def neighbour_table(data: Dataset, visitors: np.ndarray) -> tuple[np.ndarray, ...]:
    """The starts, places and weights of `Model.neighbours`."""
    together, regression = _covisits(data, visitors)
    kinds = {
        "together": together,
        "regression": regression,
        "sequence": _cosine(_sequences(data), visitors),
        "transition": _cosine(_transitions(data), np.bincount(data.poi, minlength=data.n_pois)),
        "near": _near(data, visitors),
    }
    stacked = sparse.vstack([_prune(kinds[kind], KEPT[kind]) for kind in NEIGHBOURS], "csr")
    table = stacked[np.arange(stacked.shape[0]).reshape(len(NEIGHBOURS), -1).T.ravel()]
    # Unsigned, so that compiled code need not check for indices that count from the end.
    return table.indptr.astype(np.uint32), table.indices.astype(np.uint32), table.data


def _covisits(data: Dataset, visitors: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    edges = data.select(data.first_visit)
    edges = edges.select(
        edges.starts[edges.user + 1] - np.arange(len(edges)) <= MAX_PLACES_PER_USER
    )
    weight = (np.diff(edges.starts)[edges.user] / 30) ** -P["ua"]
    visits = sparse.csr_array(
        (weight.astype(np.float32), (edges.user, edges.poi)), (data.n_users, data.n_pois)
    )
    by_place = visits.T.tocsr()
    gram = sparse.vstack(list(_pruned_blocks(by_place, visits, visitors)), "csr")
    weights = _regress(
        gram.indptr,
        gram.indices,
        by_place.indptr,
        by_place.indices,
        by_place.data,
        data.n_users,
        P["ridge"],
    )
    return gram, sparse.csr_array((weights, gram.indices, gram.indptr), gram.shape).T.tocsr()


def _pruned_blocks(by_place, visits, visitors) -> Iterator[sparse.csr_array]:
    for start in range(0, by_place.shape[0], _BLOCK):
        yield _prune(_cosine(by_place[start : start + _BLOCK] @ visits, visitors, start), P["pool"])


@kernel
def _regress(starts, neighbours, user_starts, users, values, n_users, ridge):
    """Predicts each place's visitors from its neighbours' by ridge regression, as EASE does."""
    out = np.zeros(len(neighbours), np.float32)
    head = np.full(n_users, -1, np.int64)
    for poi in range(len(starts) - 1):
        size = starts[poi + 1] - starts[poi]
        if size == 0:
            continue
        members = np.append(neighbours[starts[poi] : starts[poi + 1]], poi)
        total = 0
        for m in members:
            total += user_starts[m + 1] - user_starts[m]
        nxt, who = np.empty(total, np.int64), np.empty(total, np.int64)
        gram = np.zeros((size + 1, size + 1))
        e = 0
        for a in range(size + 1):
            for link in range(user_starts[members[a]], user_starts[members[a] + 1]):
                u = users[link]
                nxt[e], who[e], head[u] = head[u], a, e
                at = e
                while at >= 0:
                    gram[a, who[at]] += values[link] ** 2
                    at = nxt[at]
                e += 1
        for m in members:
            for link in range(user_starts[m], user_starts[m + 1]):
                head[users[link]] = -1
        g = gram[:size, :size] + gram[:size, :size].T
        for a in range(size):
            g[a, a] = g[a, a] / 2 + ridge
        out[starts[poi] : starts[poi + 1]] = np.linalg.solve(g, gram[size, :size].copy())
    return out


def _sequences(data: Dataset) -> sparse.csr_array:
    """Places that one person discovered soon after each other."""
    firsts = data.select(data.first_visit & ~np.isnan(data.time))
    links = sparse.csr_array((data.n_pois, data.n_pois), dtype=np.float32)
    for lag in range(1, P["lags"] + 1):
        links += _pairs(firsts, lag, np.inf) / np.float32(lag**0.5)
    return links + np.float32(P["back"]) * links.T


def _transitions(data: Dataset) -> sparse.csr_array:
    links = _pairs(data, 1, TRANSITION_SECONDS) + _pairs(data, 2, TRANSITION_SECONDS) / np.float32(
        2
    )
    return links + np.float32(0.25) * links.T


def _pairs(data: Dataset, lag: int, seconds: float) -> sparse.csr_array:
    """Counts the check-ins that follow each other at this lag, within this time."""
    linked = (data.user[lag:] == data.user[:-lag]) & (data.time[lag:] - data.time[:-lag] <= seconds)
    pairs = data.poi[:-lag][linked], data.poi[lag:][linked]
    return sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), (data.n_pois,) * 2)


def _near(data: Dataset, visitors: np.ndarray) -> sparse.csr_array:
    placed = np.flatnonzero(~np.isnan(data.places.lat))
    shape = data.n_pois, data.n_pois
    if not len(placed):
        return sparse.csr_array(shape, dtype=np.float32)
    points = to_points(data.places.lat[placed], data.places.lon[placed])
    count = min(len(placed), 3 * KEPT["near"])
    km, rows = KDTree(points).query(points, range(1, count + 1))
    pull = (visitors[placed[rows]] + 1) ** 0.5 / (km + 0.1)
    pull /= pull.sum(axis=1, keepdims=True)
    pairs = np.repeat(placed, count), placed[rows].ravel()
    links = sparse.csr_array((pull.ravel().astype(np.float32), pairs), shape)
    return _without_loops(links, 0)


def _cosine(counts: sparse.csr_array, totals: np.ndarray, first_row: int = 0) -> sparse.csr_array:
    """Scales counts down by both places' totals, with a prior against links seen once by chance."""
    links = _without_loops(counts.tocsr(), first_row)
    t = (totals + P["shrink"]).astype(np.float32)
    own = t[first_row : first_row + links.shape[0]] ** -P["a"]
    links.data *= np.repeat(own, np.diff(links.indptr)) * (t ** -P["b"])[links.indices]
    return links


def _without_loops(links: sparse.csr_array, first_row: int) -> sparse.csr_array:
    rows = np.repeat(np.arange(links.shape[0], dtype=np.int32) + first_row, np.diff(links.indptr))
    links.data[links.indices == rows] = 0
    return links


def _prune(links: sparse.csr_array, count: int) -> sparse.csr_array:
    """Keeps each row's strongest positive links."""
    positive = np.where(links.data > 0, links.data, -np.inf).astype(np.float32)
    kept, starts = _best_in_rows(links.indptr.astype(np.int64), positive, count)
    return sparse.csr_array((positive[kept], links.indices[kept], starts), links.shape)


@kernel
def _best_in_rows(
    starts: np.ndarray, values: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    kept = np.empty(min(len(values), count * len(starts)), np.int64)
    new_starts, size = np.zeros(len(starts), np.int32), 0
    for row in range(len(starts) - 1):
        for link in best(values[starts[row] : starts[row + 1]], count):
            kept[size] = starts[row] + link
            size += 1
        new_starts[row + 1] = size
    return kept[:size], new_starts
