"""The parts of a mixture."""

import numpy as np

from . import ensemble, views

LIMIT = 1.5


def linear(part, view, mixture):
    def scores(s):
        unclipped = part["coefficients"] @ s[part.get("columns", slice(None))] + part["intercept"]
        return part["weight"] * np.clip(unclipped, -LIMIT, LIMIT)

    return scores


def column_scales(results, mean, standardise, weights):
    shifted = results - results[0]  # exactly 0 for a constant column
    deviation = np.sqrt(np.average((shifted - np.average(shifted, 0, weights)) ** 2, 0, weights))
    if standardise:
        varies = deviation > np.maximum(1e-14 * np.abs(mean), 1e-300)
        return np.divide(1, deviation, out=np.zeros(len(mean)), where=varies)
    return 2.0 ** -(np.floor(np.log2(deviation.max())) + 1) if deviation.any() else 1.0


def discriminants(part, z, r):
    total = 0
    for d, gamma in enumerate(part["gammas"]):
        k = np.exp(-gamma * ((z - r) ** 2).sum(axis=1)) if gamma else r @ z
        total += part["weights"][d] * np.clip(part["coefficients"][d] @ k + part["intercepts"][d], -LIMIT, LIMIT)
    return total


def kernels(part, view, mixture):
    results = np.array([views.transform(view, row * mixture["unit"]) for row in mixture["rows"].astype(float)])
    mean = np.average(results, 0, mixture.get("row_weights"))
    scale = column_scales(results, mean, views.kernels_standardise(view), mixture.get("row_weights"))
    r = ((results - mean) * scale).astype(np.float32).astype(float)
    return lambda s: discriminants(part, (s - mean) * scale, r)


def landmark_kernels(part, view, mixture):
    return lambda s: discriminants(part, (s - part["centre"]) * part["scale"], part["landmarks"].astype(float))


def kernels_with_rows(part, view, mixture):
    r = np.array([part["rows"][i // 16, :, i % 16] for i in range(part["coefficients"].shape[2])])
    return lambda s: part["weight"] * discriminants(part, (s - part["centre"]) * part["scale"], r)


def voting(part, view, mixture):
    return lambda s: part["weight"] * ensemble.vote_shares(part, s)


#: Each takes the saved part, its view and the mixture. It returns the function from the view's result to K scores.
PARTS = {
    "linear": linear,
    "kernels": kernels,
    "landmark kernels": landmark_kernels,
    "kernels with rows": kernels_with_rows,
    "ensemble": voting,
}
