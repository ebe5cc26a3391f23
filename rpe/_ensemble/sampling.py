"""`sample_projections`."""

from functools import partial
from typing import Any

import numpy as np

from rpe._core.common.loops import PACK
from rpe._core.ensemble import sampling
from rpe._limits import require_memory
from rpe._parallel import run_whole
from rpe._scoring.packs import by_member, count_packs
from rpe._sklearn import arguments


def sample_projections(
    n_features: int, n_components: int, size: int, *, kind: str = "haar", random_state: Any = None
) -> np.ndarray:
    """Draw random projections, as the ensemble draws its candidates.

    Parameters
    ----------
    n_features, n_components, size : int
        p, d (at most p), and the number of projections.
    kind : {"haar", "gaussian", "axis"}, default "haar"
        Uniformly random orthonormal rows, independent N(0, 1 / p) entries, or d different unit vectors.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    ndarray of shape (size, n_components, n_features)

    Examples
    --------
    >>> import numpy as np, rpe
    >>> A = rpe.sample_projections(10, 3, 1, random_state=0)[0]
    >>> np.allclose(A @ A.T, np.eye(3))
    True
    """
    p, d = arguments.integer("n_features", n_features), arguments.integer("n_components", n_components)
    size, kind = arguments.integer("size", size, 0), arguments.choice("kind", kind, ("haar", "gaussian", "axis"))
    if d > p:
        arguments.refuse("n_components", d, f"at most n_features, {p}")
    require_memory(16 * (size + PACK) * d * p, "Lower size or n_components.")
    sampler = sampling.Sampler(kind, p, d, arguments.seed(random_state))
    blocks, candidates = np.arange(size, dtype=np.int64), np.zeros(size, np.int64)
    if kind == "axis":
        features = np.empty((count_packs(size), d, PACK), np.int64)
        sampling.draw_features(sampler, blocks, candidates, features)
        return (by_member(features, size)[:, :, None] == np.arange(p)).astype(float)
    matrices = np.empty((count_packs(size), d, p, PACK))
    run_whole(partial(sampling.draw_matrices, sampler, blocks, candidates, matrices))
    return np.ascontiguousarray(by_member(matrices, size))
