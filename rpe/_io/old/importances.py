"""Feature importances of a mixture of format 1, from its parts' slopes, as `ensemble.importances` defines them."""

import numpy as np

from rpe._auto.parts.kernel import kernel_values, squared_distances
from rpe._auto.parts.part import EnsemblePart
from rpe._ensemble.importances import N_PROBES, ensemble_importances, normalised
from rpe._io.old.mixture import EveryColumn, LegacyMixture, OwnRowsKernelRidge
from rpe._scoring.packs import by_member


def kernel_importances(part: OwnRowsKernelRidge, weights: np.ndarray) -> np.ndarray:
    """The same measure for kernel discriminants, whose slopes are exact, at some of their own rows."""
    rows, total = by_member(part.packs, part.n_rows), np.zeros(len(part.centre))
    probes = rows[:: -(-len(rows) // N_PROBES)]
    products = probes @ rows.T
    distances = squared_distances(products, (probes * probes).sum(axis=1, keepdims=True), part.lengths)
    for gamma, coefficients, weight in zip(part.gammas.tolist(), part.coefficients, weights):
        squares, values = np.zeros(len(part.centre)), kernel_values(products, distances, gamma)
        for by_row in coefficients:
            pulls = values * by_row if gamma else by_row[None]
            slopes = pulls @ rows - (pulls.sum(axis=1, keepdims=True) * probes if gamma else 0)
            squares += (slopes**2).sum(axis=0)
        total += weight * normalised(squares * rows.var(axis=0))
    return total


def legacy_importances(
    mixture: LegacyMixture, part_weights: list[np.ndarray], deviations: dict[str, np.ndarray], counts: np.ndarray
) -> np.ndarray:
    """Each member's importances, in proportion to its weight.

    A pickled estimator's `_summary_` holds the other arguments: the weights of each part's members, the deviations of
    each view's columns by the view's name, and the number of rows in each class.
    """
    total = np.zeros(mixture.n_features)
    for part, weights in zip(mixture.parts, part_weights):
        whole = isinstance(part.view, EveryColumn) or mixture.kept.columns is None
        columns = slice(None) if whole else mixture.kept.columns
        if isinstance(part, OwnRowsKernelRidge):
            total[columns] += kernel_importances(part, weights)
        elif isinstance(part, EnsemblePart):
            deviation = deviations[part.view.name]
            total[columns] += weights[0] * ensemble_importances(part.ensemble, deviation, counts)
    return normalised(total)
