"""Drives the block kernels directly, and does the same search by hand."""

import numpy as np

from reference import bases
from rpe._ensemble.bases import BASES
from rpe._ensemble.fit import plan_blocks
from rpe._ensemble.projections import AxisProjections
from rpe._ensemble.settings import Settings
from rpe._parallel import new_flags
from rpe._scoring.packs import by_member
from rpe._training.data import Training
from rpe._training.runner import Runner


def plan(X, y, weights=None, seed=5, **settings):
    settings = dict(d=3, n_blocks=3, n_candidates=5, projection="haar", error_estimate="loo") | settings
    weights = np.ones(y.max() + 1) if weights is None else np.array(weights, float)
    return plan_blocks(
        Training(X, y, weights), Settings(**settings | {"base": BASES[settings["base"]]}), seed, Runner()
    )


def search(blocks):
    return blocks.search(0, blocks.settings.n_blocks, 1, new_flags(blocks.settings.n_blocks))


def matrices(blocks, block, candidates):
    """[candidate, d, p]"""
    candidates = np.array(candidates, np.int64)
    drawn = blocks.draw(np.zeros_like(candidates) + block, candidates, 1, new_flags())
    if isinstance(drawn, AxisProjections):
        return np.eye(blocks.X.shape[1])[by_member(drawn.features, len(candidates))]
    return by_member(drawn.matrices, len(candidates)).astype(float)


def projected(blocks, matrix):
    # Not a matrix product: equal rows must stay equal to the last bit.
    return (((blocks.X - blocks.scaling.centre) * blocks.scaling.scale)[:, None, :] * matrix).sum(axis=2)


def errors(blocks, block):
    """errors[candidate, position of k]"""
    settings, y, weights = blocks.settings, blocks.y, blocks.class_weights
    roles, table = blocks.subsample.bags().roles(block), []
    for matrix in matrices(blocks, block, range(settings.n_candidates)):
        table.append([])
        for k in blocks.ks if settings.base.name == "knn" else [0]:
            Z = projected(blocks, matrix)
            rows, votes = bases.counted_votes(settings.base.name, settings.error_estimate, Z, y, roles, weights, k)
            table[-1].append((weights[y[rows]] * (1 - votes[np.arange(len(rows)), y[rows]])).sum())
    return np.round(table, 5)
