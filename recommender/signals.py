"""The inner loops that relate each candidate to the places of a profile.

Each adds to the rows of `out`, which is [features, candidates] and starts at zero.
"""

import numpy as np

from recommender.compiled import kernel, prefetch
from recommender.geo import FAR
from recommender.links import KINDS
from recommender.person import ALL, OFTEN, RECENT, WEIGHTINGS

SCALES_KM = (0.1, 0.7, 5.0, 40.0)
_WEIGHTINGS = len(WEIGHTINGS)
_FAR = np.float32(FAR)


@kernel
def add_neighbours(
    out: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    candidates: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """For each kind of neighbour and each weighting, the summed strength of the `Links`."""
    for i in range(len(weights)):
        for kind in range(KINDS):
            for link in range(starts[i * KINDS + kind], starts[i * KINDS + kind + 1]):
                c, strength = candidates[link], strengths[link]
                for w in range(_WEIGHTINGS):
                    out[kind * _WEIGHTINGS + w, c] += strength * weights[i, w]


@kernel
def add_nearness(
    out: np.ndarray,
    candidates: np.ndarray,
    pois: np.ndarray,
    weights: np.ndarray,
    points: np.ndarray,
) -> None:
    """Closeness to the nearest and to the last place, then the density of visits at each scale."""
    count, one = len(candidates), np.float32(1)
    x, y, z = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for c in range(count):
        x[c], y[c], z[c] = (
            points[candidates[c], 0],
            points[candidates[c], 1],
            points[candidates[c], 2],
        )
    squared, nearest, last = np.empty(count, np.float32), out[0], out[1]
    for i in range(len(pois)):
        point = points[pois[i]]
        px, py, pz = np.float32(point[0]), np.float32(point[1]), np.float32(point[2])
        for c in range(count):
            d = (x[c] - px) ** 2 + (y[c] - py) ** 2 + (z[c] - pz) ** 2
            squared[c] = d if d < _FAR else _FAR
        for c in range(count):
            closeness = one / (squared[c] + np.float32(1e-3))
            nearest[c] = closeness if closeness > nearest[c] else nearest[c]
        if i == 0:
            for c in range(count):
                last[c] = nearest[c]
        often, recent = weights[i, OFTEN], weights[i, RECENT]
        for s in range(len(SCALES_KM)):
            width, by_visits, by_age = np.float32(SCALES_KM[s] ** 2), out[2 + 2 * s], out[3 + 2 * s]
            for c in range(count):
                share = width / (width + squared[c])
                by_visits[c] += often * share
                by_age[c] += recent * share


@kernel
def add_shared(
    out: np.ndarray,
    candidates: np.ndarray,
    pois: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    code_count: int,
) -> None:
    """How many of the visited places have the candidate's category, or its region."""
    sums = np.zeros((code_count + 1, 2), np.float32)
    for i in range(len(pois)):
        if codes[pois[i]] >= 0:
            sums[codes[pois[i]], 0] += weights[i, ALL]
            sums[codes[pois[i]], 1] += weights[i, RECENT]
    for c in range(len(candidates)):
        out[0, c], out[1, c] = sums[codes[candidates[c]], 0], sums[codes[candidates[c]], 1]


@kernel
def add_taste(
    out: np.ndarray, candidates: np.ndarray, tastes: np.ndarray, vectors: np.ndarray
) -> None:
    """The cosine between each of the three tastes and the candidate's vector."""
    for poi in candidates:
        prefetch(vectors, poi, poi + 1)
    for c in range(len(candidates)):
        poi = candidates[c]
        if poi < len(vectors):
            first = second = third = squared = np.float32(0)
            for d in range(vectors.shape[1]):
                value = vectors[poi, d]
                first += tastes[0, d] * value
                second += tastes[1, d] * value
                third += tastes[2, d] * value
                squared += value * value
            scale = np.float32(1) / np.sqrt(squared + np.float32(1e-12))
            out[0, c], out[1, c], out[2, c] = scale * first, scale * second, scale * third


@kernel
def add_traits(
    out: np.ndarray, candidates: np.ndarray, visitors: np.ndarray, traits: np.ndarray
) -> None:
    """The live count of visitors, then what training knew."""
    for poi in candidates:
        prefetch(traits, poi, poi + 1)
    for c in range(len(candidates)):
        out[0, c] = visitors[candidates[c]]
        for t in range(traits.shape[1] if candidates[c] < len(traits) else 0):
            out[1 + t, c] = traits[candidates[c], t]
