import numpy as np

from wherenext.recommender.index import EXACT_BELOW, Index, build_index


def test_an_approximate_index_keeps_the_exact_top_20():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(40, 32))
    vectors, queries = (
        np.float32(centres[rng.integers(40, size=n)] + rng.normal(size=(n, 32)))
        for n in (2 * EXACT_BELOW, 600)
    )
    index = Index(build_index(vectors, queries[:300]))
    exact = np.argsort(-queries[300:] @ vectors.T)[:, :20]
    kept = [np.isin(top, index.search(q, 48)) for q, top in zip(queries[300:], exact, strict=True)]
    assert np.mean(kept) >= 0.98
