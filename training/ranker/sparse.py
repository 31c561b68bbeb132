"""Operations on sparse matrices of links between places."""

import numpy as np
from scipy import sparse

from wherenext.recommender.topk import top_k

# Added to each total, so that a link seen once between two rare places is not a strong one.
_SHRINK = 3


def cosine(counts: sparse.csr_array, totals: np.ndarray, first: int = 0) -> sparse.csr_array:
    """Scales counts down by both places' totals, and drops loops. Row 0 is the place `first`."""
    links = counts.tocoo()
    scale = ((totals + _SHRINK) ** -0.5).astype(np.float32)
    links.data *= scale[links.row + first] * scale[links.col] * (links.row + first != links.col)
    return links.tocsr()


def prune(links: sparse.csr_array, count: int) -> sparse.csr_array:
    """Keeps each row's strongest positive links."""
    kept = links.data > 0
    for row in np.flatnonzero(np.diff(links.indptr) > count):
        span = slice(links.indptr[row], links.indptr[row + 1])
        strongest = np.zeros(span.stop - span.start, dtype=bool)
        strongest[top_k(links.data[span], count)] = True
        kept[span] &= strongest
    links.data[~kept] = 0
    links.eliminate_zeros()
    return links.copy()  # lets go of the memory
