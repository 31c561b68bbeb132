"""Features that relate each candidate to the places of a user profile."""

import numpy as np

from wherenext.recommender.features.group import FeatureGroup, Inputs
from wherenext.recommender.geo import FAR
from wherenext.recommender.jit import inverse_length, kernel, numbered, prefetch
from wherenext.recommender.likeness import ASPECT, add_likeness
from wherenext.recommender.neighbours import KINDS, LINK_KINDS
from wherenext.recommender.profile import ALL, FREQUENT, RECENT, USER_EMBEDDINGS, WEIGHTINGS
from wherenext.recommender.types import Reason


@kernel
def _cosines(out: np.ndarray, pois: np.ndarray, users: np.ndarray, vectors: np.ndarray) -> None:
    """The cosine between each of the user's embeddings and the candidate's."""
    for poi in pois:
        prefetch(vectors, poi, poi + 1)
    for c, poi in enumerate(pois):
        if poi < len(vectors):
            scale = inverse_length(vectors, poi)
            for row in range(len(users)):
                product = np.float32(0)
                for d in range(vectors.shape[1]):
                    product += users[row, d] * vectors[poi, d]
                out[row, c] = scale * product


EMBEDDING = FeatureGroup(
    "embedding",
    USER_EMBEDDINGS,
    lambda out, x: _cosines(out, x.pois, x.profile.embeddings, x.poi_vectors),
    reasons={"": Reason.SIMILAR_TASTE},
)


_PROFILE = numbered("size", "mainstream", "errands")


@kernel
def _describe(
    out: np.ndarray, visited: np.ndarray, visitors: np.ndarray, errand: np.ndarray
) -> None:
    """The same for every candidate: how many places, how popular, and how many are errands."""
    popularity = errands = 0.0
    for poi in visited:
        popularity += np.log1p(visitors[poi]) / len(visited)
        errands += errand[poi] / len(visited)
    for c in range(out.shape[1]):
        out[_PROFILE.size, c] = np.log1p(len(visited))
        out[_PROFILE.mainstream, c], out[_PROFILE.errands, c] = popularity, errands


PROFILE = FeatureGroup(
    "profile",
    _PROFILE._fields,
    lambda out, x: _describe(out, x.profile.pois, x.trends.visitors, x.catalogue.errand),
)


@kernel
def _sum_links(
    out: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """The summed strength of the links to the candidate, for each kind of link and weighting."""
    for i in range(len(weights)):
        for kind in range(KINDS):
            for link in range(starts[i * KINDS + kind], starts[i * KINDS + kind + 1]):
                c, strength = ends[link], strengths[link]
                for w in range(len(WEIGHTINGS)):
                    out[kind * len(WEIGHTINGS) + w, c] += strength * weights[i, w]


NEIGHBOURS = FeatureGroup(
    "neighbours",
    tuple(f"{kind}_{weighting}" for kind in LINK_KINDS for weighting in WEIGHTINGS),
    lambda out, x: _sum_links(out, x.profile.weights, *x.links),
    floor=0.003,
    reasons={
        "covisit": Reason.VISITED_TOGETHER,
        "transition": Reason.OFTEN_NEXT,
        "geo": Reason.NEAR_VISITED,
    },
)

_SCALES_M = (100, 700, 5000, 40_000)
_DISTANCE = numbered(
    "nearest", "last", *(f"{by}_{metres}m" for metres in _SCALES_M for by in ("frequent", "recent"))
)
_FAR = np.float32(FAR)


@kernel
def _closeness(
    out: np.ndarray, pois: np.ndarray, visited: np.ndarray, weights: np.ndarray, points: np.ndarray
) -> None:
    """Closeness to the nearest and the last visit, then the density of visits at each scale."""
    count, one = len(pois), np.float32(1)
    x, y, z = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for c, poi in enumerate(pois):
        x[c], y[c], z[c] = points[poi, 0], points[poi, 1], points[poi, 2]
    squared, nearest, last = (
        np.empty(count, np.float32),
        out[_DISTANCE.nearest],
        out[_DISTANCE.last],
    )
    for i in range(len(visited)):
        point = points[visited[i]]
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
        frequent, recent = weights[i, FREQUENT], weights[i, RECENT]
        for s in range(len(_SCALES_M)):
            width = np.float32((_SCALES_M[s] / 1000) ** 2)
            by_visits = out[_DISTANCE.frequent_100m + 2 * s]
            by_age = out[_DISTANCE.recent_100m + 2 * s]
            for c in range(count):
                share = width / (width + squared[c])
                by_visits[c] += frequent * share
                by_age[c] += recent * share


DISTANCE = FeatureGroup(
    "distance",
    _DISTANCE._fields,
    lambda out, x: _closeness(out, x.pois, x.profile.pois, x.profile.weights, x.catalogue.points),
    floor=1e-5,
    reasons={"": Reason.NEAR_VISITED},
)

_SHARED = numbered("all", "recent")


@kernel
def _count_shared(
    out: np.ndarray,
    pois: np.ndarray,
    visited: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    code_count: int,
) -> None:
    """How many of the visited places have the candidate's code."""
    sums = np.zeros((code_count + 1, len(_SHARED)), np.float32)
    for i, poi in enumerate(visited):
        if codes[poi] >= 0:
            sums[codes[poi], _SHARED.all] += weights[i, ALL]
            sums[codes[poi], _SHARED.recent] += weights[i, RECENT]
    for c, poi in enumerate(pois):
        for row in range(len(_SHARED)):
            out[row, c] = sums[codes[poi], row]


def _shared(column: str, vocabulary: str, reasons: dict[str, Reason]) -> FeatureGroup:
    def compute(out: np.ndarray, x: Inputs) -> None:
        codes, size = getattr(x.catalogue, column), len(getattr(x.catalogue, vocabulary))
        _count_shared(out, x.pois, x.profile.pois, x.profile.weights, codes, size)

    return FeatureGroup(column, _SHARED._fields, compute, floor=0.3, reasons=reasons)


CATEGORY = _shared("category", "categories", {"": Reason.SAME_CATEGORY})
REGION = _shared("region", "regions", {})

KIND = FeatureGroup(
    "kind",
    ASPECT._fields,
    lambda out, x: add_likeness(out, x.pois, x.profile.pois, x.profile.strengths, x.catalogue),
    floor=1.0,
    reasons={"": Reason.SAME_CATEGORY},
)

POI_STATS = (
    "checkins",
    "recent_popularity",
    "revisit_rate",
    "local_density",
    "visitor_radius_km",
    "visitor_activity",
    "embedding_norm",
    "kind_share",
    "kind_visitors",
)
_POI = numbered("visitors", "errand", *POI_STATS)
_SETTING = (
    _POI.local_density,
    _POI.visitor_radius_km,
    _POI.visitor_activity,
    _POI.kind_share,
    _POI.kind_visitors,
)


@kernel
def _gather(
    out: np.ndarray, pois: np.ndarray, visitors: np.ndarray, errand: np.ndarray, stats: np.ndarray
) -> None:
    """What is known live, then what training knew."""
    for poi in pois:
        prefetch(stats, poi, poi + 1)
    typical, trained = np.zeros(len(POI_STATS), np.float32), 0
    for c, poi in enumerate(pois):
        out[_POI.visitors, c], out[_POI.errand, c] = visitors[poi], errand[poi]
        if poi < len(stats):
            trained += 1
            for column in range(len(POI_STATS)):
                out[_POI.checkins + column, c] = stats[poi, column]
                typical[column] += stats[poi, column]
    # A place added since training has no visits, but a typical setting.
    for c in range(len(pois) if 0 < trained < len(pois) else 0):
        if pois[c] >= len(stats):
            for row in _SETTING:
                out[row, c] = typical[row - _POI.checkins] / trained


POI = FeatureGroup(
    "poi",
    _POI._fields,
    lambda out, x: _gather(
        out, x.pois, x.trends.visitors, x.catalogue.errand, x.tables["poi_stats"]
    ),
    floor=0.1,
    reasons=dict.fromkeys(["visitors", "checkins", "recent_popularity"], Reason.POPULAR),
    tables={"poi_stats": POI_STATS, "dead": ("checkins",)},
)
