"""The vote of an ensemble's members."""

from itertools import pairwise

import numpy as np

BY_MEMBER = ("projections", "features", "means", "factors", "offsets", "points", "ks")


def member_of(ensemble, number):
    """The ensemble's fields, with only this member's entries in the arrays that hold every member's."""
    names = BY_MEMBER + (("centre", "scale") if "features" in ensemble else ())
    return ensemble | {name: ensemble[name][number // 16, ..., number % 16] for name in names if name in ensemble}


def project(member, x):
    if "features" in member:
        return (x[member["features"]] - member["centre"]) * member["scale"]
    return member["projections"] @ ((x - member["centre"]) * member["scale"])


def gaussian_supports(member, z):
    costs = member["offsets"].copy()
    for c, mean in enumerate(member["means"]):
        F, u = member["factors"][0 if member["base"] == "lda" else c], np.zeros(len(z))
        for a in range(len(z)):
            first = a * (a + 1) // 2
            u[a] = (z[a] - mean[a] - F[first : first + a] @ u[:a]) * F[first + a]
        costs[c] += u @ u
    return np.exp((costs.min() - costs) / 2)


def neighbor_supports(member, z):
    points, k = member["points"], member["ks"]
    distances = ((points - z.astype(points.dtype)[:, None]) ** 2).sum(axis=0)
    edge = np.sort(distances)[k - 1]
    nearer, tied = distances < edge, distances == edge
    counts = [
        nearer[first:last].sum() + tied[first:last].sum() * (k - nearer.sum()) / tied.sum()
        for first, last in pairwise(member["starts"])
    ]
    supports = counts * member["class_weights"]
    return supports if supports.any() else np.ones(len(supports))


SUPPORTS = {"lda": gaussian_supports, "qda": gaussian_supports, "knn": neighbor_supports}


def vote(member, x):
    supports = SUPPORTS[member["base"]](member, project(member, x))
    if not member["soft"]:
        supports = np.isclose(supports, supports.max(), rtol=1e-12, atol=0)  # rounding must not break a tie
    return supports / supports.sum()


def vote_shares(ensemble, x):
    return np.mean([vote(member_of(ensemble, number), x) for number in range(ensemble["n_members"])], axis=0)


def scorer(ensemble):
    return lambda x: ensemble["sharpness"] * ensemble["alpha"] * vote_shares(ensemble, x)
