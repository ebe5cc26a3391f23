"""Feature importances of an ensemble: the mean squared slope of its log odds, per standard deviation.

Whatever its base, a member is summarised by the class means m_r and covariances S_r of the rows that it
sees, with T their total covariance and W the mean S_r. To first order the slope of class r's log odds is

    inverse(T) (m_r - m) + inverse(T) (S_r - W) inverse(T) (z - m).

Slopes are carried back to the features and summed over members before they are squared, so that what a
random projection adds by chance cancels. The second term finds features that act through a spread or a
product. It is averaged over fixed random probes for z.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from rpe._core.common.loops import PANEL
from rpe._fit.data import Training
from rpe._models.ensemble.ensemble import Ensemble
from rpe._models.ensemble.members import Moments
from rpe._models.ensemble.projections import AxisProjections

N_PROBES = 48


def _panel_moments(ensemble: Ensemble, data: Training | None) -> Iterator[Moments]:
    for panel in range(ensemble.projections.n_panels):
        if data is None:
            yield ensemble.members.moments(panel)
        else:
            Z = np.ascontiguousarray(ensemble.projections.project(data.X, panel))
            yield Moments.of([Z[:, data.y == k] for k in range(ensemble.n_classes)])


def _slopes(moments: Moments, priors: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """[member, d, class, term]: the constant term, then the one that varies at each of probes[member, d, :]."""
    means, covariances = moments
    gaps = means - np.einsum("k,mkd->md", priors, means)[:, None]
    within = (covariances * priors[:, None, None]).sum(axis=1)
    total = within + np.einsum("k,mka,mkb->mab", priors, gaps, gaps)
    spread = np.sqrt(np.einsum("maa->ma", total))
    units = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-150)
    units = units[:, :, None] * units[:, None, :]
    precision = np.linalg.pinv(total * units, 1e-10, hermitian=True) * units
    slopes = (precision[:, None] @ gaps[..., None]).transpose(0, 2, 1, 3)
    if covariances.shape[1] > 1:
        # The probes' features are independent and the data's are not, so bring their size back to the data's.
        pulled = precision @ probes
        size = np.maximum((pulled * probes).sum(axis=(1, 2)) / probes.shape[1], 1e-300)
        varying = (
            precision[:, None] @ (covariances - within[:, None]) @ (pulled / np.sqrt(size)[:, None, None])[:, None]
        )
        slopes = np.concatenate([slopes, varying.transpose(0, 2, 1, 3)], axis=3)
    return slopes * np.sqrt(priors)[:, None]


def normalised(importances: np.ndarray) -> np.ndarray:
    return importances / importances.sum() if importances.any() else importances


def ensemble_importances(
    ensemble: Ensemble, deviation: np.ndarray, counts: np.ndarray, data: Training | None = None
) -> np.ndarray:
    """`data` is needed only for a scikit-learn base, whose members do not show their moments."""
    projections = ensemble.projections
    axis = isinstance(projections, AxisProjections)
    used = np.unique(projections.array) if axis else np.arange(ensemble.n_features)
    probes, total = np.random.default_rng(0).standard_normal((len(used), N_PROBES)), 0
    for panel, moments in enumerate(_panel_moments(ensemble, data)):
        # One row for each member and dimension, applying to features of unit deviation.
        if axis:
            features = projections.array[panel].T.ravel()
            entries = projections.scale[panel].T.ravel() * deviation[features]
            where = np.arange(len(features)), np.searchsorted(used, features)
            matrix = sparse.csr_array((entries, where), shape=(len(features), len(used)))
        else:
            matrix = np.moveaxis(projections.array[panel], -1, 0).reshape(-1, len(used)) * (
                projections.scale * deviation
            )
        slopes = _slopes(moments, counts / counts.sum(), (matrix @ probes).reshape(PANEL, projections.d, N_PROBES))
        slopes[ensemble.n_members - panel * PANEL :] = 0
        total += matrix.T @ slopes.reshape(PANEL * projections.d, -1)
    importances = np.zeros(ensemble.n_features)
    importances[used] = np.square(total).sum(axis=1)
    return normalised(importances)
