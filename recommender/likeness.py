"""How alike places are in what they are: their group, categories, tags, chain and price."""

import numpy as np

from wherenext.recommender.catalogue import UNKNOWN_GROUP, Catalogue
from wherenext.recommender.groups import GROUPS
from wherenext.recommender.jit import kernel, numbered

ASPECT = numbered("group", "labels", "tags", "chain", "price")
_WEIGHTS = np.array([0.5, 1, 1, 0.5, 0.1], np.float32)
_GROUPS = len(GROUPS)


def add_likeness(
    out: np.ndarray, pois: np.ndarray, others: np.ndarray, weights: np.ndarray, catalogue: Catalogue
) -> None:
    """[ASPECT, pois]: the weighted sum of each place's likeness, from 0 to 1, to the others."""
    _add_equal(out, pois, others, weights, catalogue.group, catalogue.chain, catalogue.price)
    catalogue.facet_sets.add_cosines(out[ASPECT.labels], pois, others, weights, catalogue.facets)
    if len(catalogue.tag_sets) > 1:
        catalogue.tag_sets.add_cosines(out[ASPECT.tags], pois, others, weights, catalogue.tags)


def likeness(
    pois: np.ndarray, others: np.ndarray, weights: np.ndarray, catalogue: Catalogue
) -> np.ndarray:
    """All aspects as one number, which is 1.5 for a place of the same category."""
    aspects = np.zeros((len(ASPECT), len(pois)), np.float32)
    add_likeness(aspects, pois, others, np.array(weights, np.float32), catalogue)
    return (aspects * _WEIGHTS[:, None]).sum(axis=0)


@kernel
def _add_equal(
    out: np.ndarray,
    pois: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    group: np.ndarray,
    chain: np.ndarray,
    price: np.ndarray,
) -> None:
    by_group, by_price = np.zeros(_GROUPS, np.float32), np.zeros(5, np.float32)
    chains, by_chain = chain[pois], out[ASPECT.chain]
    for i, other in enumerate(others):
        by_group[group[other]] += weights[i] * (group[other] != UNKNOWN_GROUP)
        by_price[price[other]] += weights[i] * (price[other] != 0)
        own, weight = chain[other], weights[i]
        for c in range(len(pois) if own else 0):
            by_chain[c] += weight if chains[c] == own else np.float32(0)
    for c, poi in enumerate(pois):
        out[ASPECT.group, c] += by_group[group[poi]]
        out[ASPECT.price, c] += by_price[price[poi]]
