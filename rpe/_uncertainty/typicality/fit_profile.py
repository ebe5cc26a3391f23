"""Fits the `Profile` that typicality measures rows against. It needs NumPy alone."""

import numpy as np

from rpe._core.common import algebra
from rpe._core.common.algebra import matmul
from rpe._core.common.matrix import Matrix
from rpe._core.common.moments import moments
from rpe._core.typicality.subspace import gather, mean_sizes, shapes
from rpe._core.typicality.summaries import summarise_channels
from rpe._inputs.table import Data, dense_columns, nonzeros_by_column, unit_scale
from rpe._parallel import new_flags
from rpe._training.low_rank import NEGLIGIBLE, Components, rough_components, shared_components
from rpe._uncertainty.typicality.profile import Channels, Profile, Subspace, fill_z_scores, log_sizes

#: These bound the time and the file. More columns or axes find unknown classes hardly better.
MOST_COMPARED, MOST_AXES = 640, 14
#: However many channels there are, each is compared at this many times, or its summaries would be mostly noise.
LEAST_LENGTH = 32
#: Of a table that is mostly zeros, only so many columns are watched, since each takes 24 bytes in the file.
MOST_WATCHED = 2**14
#: A column that never varied gets this fraction of the median column's standard deviation. Less would refuse rounding.
CONSTANT_DEVIATION = 0.1
#: In units of the rows' mean squared length. It is small, so that the training rows' ridge scores lie near their class.
RIDGE = 0.001
#: This much of the squared length of the rows' noise is added to it. Otherwise, with about as many rows as columns, the
#: scores of new rows would vary far more than under the folds' profiles, which have fewer rows.
NOISE_RIDGE = 0.05
#: Rounds of filling the gaps and finding the axes again. Each costs about as much as finding them once.
N_FILLS = 4
#: The least deviation of each summary, in their order. Some never vary in training, as the spread of normalised rows.
LEAST_DEVIATIONS = np.array([0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.05, 0.2, 0.2, 0.2])
#: A class's deviations are drawn toward those of all classes, as if by this many rows. It steadies a small class.
POOLED_ROWS = 3
#: The rows that give a row's usual size, a channel's usual spread, and the effect of gaps. All may be rough.
FEW_ROWS = 16
#: The effect of gaps is allowed for this many times over. More passes more rows with gaps, sound or broken.
GAP_ALLOWANCE = 4


def _watched_columns(X: Data) -> np.ndarray | None:
    """None for all. The choice does not depend on whether X is stored as a sparse matrix."""
    n, p = X.shape
    if p <= MOST_WATCHED:
        return None
    nonzeros = nonzeros_by_column(X)
    if 4 * nonzeros.sum() > n * p:
        return None
    return np.sort(np.argsort(-nonzeros, kind="stable")[:MOST_WATCHED]).astype(np.int64)


def _evenly(columns: np.ndarray, most: int) -> np.ndarray:
    return columns if len(columns) <= most else columns[np.arange(most) * len(columns) // most]


def _compared_columns(varies: np.ndarray, window: tuple[int, int] | None) -> tuple[np.ndarray, int, int]:
    """The columns, and the number and length of the channels that they start with."""
    if window is None:
        columns = _evenly(np.flatnonzero(varies if varies.any() else ~varies), MOST_COMPARED)
        return columns, 1, len(columns)
    n_channels, length = window
    times = _evenly(np.arange(length), max(MOST_COMPARED // n_channels, LEAST_LENGTH))
    columns = (length * np.arange(n_channels)[:, None] + times).ravel()
    return columns, n_channels, len(times)


def _gram(Z: np.ndarray) -> np.ndarray:
    gram, zeros = np.zeros((len(Z), len(Z))), np.zeros(Z.shape[1])
    algebra.gram(Matrix(Z), zeros, zeros + 1, gram, 1, new_flags())
    return gram


def _principal_axes(
    Z: np.ndarray, gram: np.ndarray, n_values: int, groups: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, float]:
    """The leading axes, the variance along each, and that in any other direction.

    They are found from the Gram matrix, which is small. There are far fewer than rows and, given `groups`, none is one
    subject's alone.
    """
    (n, p), rank = Z.shape, max(1, min(MOST_AXES, len(Z) // 4, Z.shape[1] // 2))
    mixes = rough_components(gram, rank).axes  # of the rows
    squares, rotation = np.linalg.eigh(matmul(matmul(mixes, gram), mixes.T))
    squares = np.where(squares > NEGLIGIBLE * max(squares[-1], 1e-200), squares, 0)
    factors = np.divide(1, np.sqrt(squares), out=np.zeros(rank), where=squares > 0)
    axes = matmul(matmul((rotation * factors).T, mixes), Z)
    noise = max((gram.trace() - squares.sum()) / max(n_values * (1 - rank / n) * (1 - rank / p), 1), 1e-6)
    if groups is not None:
        axes, squares = shared_components(Z, Components(axes, squares), groups)
    # Noise alone gives an axis a variance of about noise * (1 + p / n).
    return axes, np.maximum(squares / n - noise * (1 + p / n), 0), float(noise)


def _fit_subspace(
    rows: np.ndarray, Y: np.ndarray, centre: np.ndarray, scale: np.ndarray, has_gaps: bool, groups: np.ndarray | None
) -> Subspace:
    """Y holds class indicators."""
    Z, n_values = rows - centre, rows.size
    Z *= scale
    if has_gaps:
        gaps = np.isnan(Z)
        Z[gaps], n_values = 0, Z.size - np.count_nonzero(gaps)
        for _ in range(N_FILLS):
            found = _principal_axes(Z, _gram(Z), n_values)
            Z[gaps] = np.nan
            fill_z_scores(Z, *found)
    gram, priors = _gram(Z), Y.mean(axis=0)
    axes, variances, noise = _principal_axes(Z, gram, n_values, groups)
    ridge = RIDGE * gram.diagonal().mean() + NOISE_RIDGE * noise * Z.shape[1] + 1e-6
    factor = algebra.cholesky(gram + ridge * np.eye(len(Z)))
    assert factor is not None
    return Subspace(
        centre=centre,
        scale=scale,
        axes=axes.astype(np.float32),
        variances=variances,
        noise=noise,
        coefficients=matmul(algebra.solve(factor, Y - priors).T, Z).astype(np.float32),
        priors=priors,
    )


def _fit_shape(completed: np.ndarray, Y: np.ndarray, groups: np.ndarray | None) -> Subspace:
    """All columns share one scale."""
    rows = shapes(completed)
    centre = rows.mean(axis=0)
    deviation = np.sqrt(max(np.einsum("ij,ij->", rows, rows) / rows.size - (centre * centre).mean(), 1e-12))
    return _fit_subspace(rows, Y, centre, np.full_like(centre, 1 / deviation), has_gaps=False, groups=groups)


def _gap_variances(given: np.ndarray, summaries: np.ndarray, units: np.ndarray, length: int) -> np.ndarray:
    """How far each summary moves when half of a row's values are hidden."""
    halved = np.where(np.random.default_rng(0).random(given.shape) < 0.5, np.nan, given)
    return GAP_ALLOWANCE * ((summarise_channels(halved, units, length) - summaries) ** 2).mean(axis=0)


def _fit_channels(given: np.ndarray, completed: np.ndarray, y: np.ndarray, n_channels: int, length: int) -> Channels:
    some = _evenly(np.arange(len(y)), FEW_ROWS)
    by_channel = completed[some, : n_channels * length].reshape(len(some), n_channels, length)
    # The second term serves a channel that is flat in every row.
    units = by_channel.std(axis=2).mean(axis=0) + 1e-6 * np.abs(by_channel[:, :, 0]).mean(axis=0) + 1e-100
    summaries, counts = summarise_channels(given, units, length), np.bincount(y)
    classes = [summaries[y == k] for k in np.flatnonzero(counts > 1)]
    if (counts == 1).any():  # its mean would be the row's own summaries, so all the rows stand in for it
        classes.append(summaries)
    squares = np.array([len(each) * each.var(axis=0) for each in classes])
    freedom = np.array([len(each) - 1 for each in classes])[:, None, None]
    pooled = squares.sum(axis=0) / max(freedom.sum(), 1)
    variances = (squares + POOLED_ROWS * pooled) / (freedom + POOLED_ROWS)
    gap_variances = _gap_variances(given[some], summaries[some], units, length)
    n_gaps = np.count_nonzero(np.isnan(given))
    # Gaps bias some summaries, such as the largest jump. So a row with fewer than usual needs an allowance too.
    variances += gap_variances * n_gaps / max(given.size - n_gaps, 1)
    return Channels(
        length=length,
        units=units,
        means=np.array([each.mean(axis=0) for each in classes]),
        variances=variances + LEAST_DEVIATIONS**2,
        gap_variances=gap_variances,
    )


def fit_profile(
    X: Data, y: np.ndarray, window: tuple[int, int] | None = None, groups: np.ndarray | None = None
) -> Profile:
    """X may have gaps. If its rows start with channels laid end to end, `window` is their number and length."""
    watched = _watched_columns(X) if window is None else None
    rows = dense_columns(X, watched)
    centre, deviation, counts = moments(rows)
    varies = deviation > np.maximum(1e-12 * np.abs(centre), 1e-300)
    usual = np.quantile(deviation[varies], 0.5, method="lower") if varies.any() else np.abs(centre).max() / 100 or 1.0
    scale = np.where(counts > 0, 1 / np.maximum(np.where(varies, deviation, CONSTANT_DEVIATION * usual), 1e-300), 0)

    compared, n_channels, length = _compared_columns(varies, window)
    compared = compared.astype(np.int64)
    unit = unit_scale(np.maximum(np.abs(centre), deviation)[compared])
    given, Y = np.empty((len(y), len(compared))), (y[:, None] == np.unique(y)).astype(np.float64)
    has_gaps = gather(rows, compared, unit, given)
    with np.errstate(over="ignore"):
        compared_scale = np.minimum(scale[compared] / unit, 1e300)
    z_scores = _fit_subspace(given, Y, centre[compared] * unit, compared_scale, has_gaps, groups)
    completed = given
    if has_gaps:  # with the usual signs, these rows would share a pattern that a row without gaps lacks
        completed = z_scores.complete(given, np.random.default_rng(0).choice([-1.0, 1.0], given.shape))
    return Profile(
        watched=watched,
        centre=centre,
        scale=scale,
        log_size=float(np.median(log_sizes(mean_sizes(rows[_evenly(np.arange(len(y)), FEW_ROWS)], scale)[0]))),
        compared=compared,
        unit=unit,
        z_scores=z_scores,
        shape=_fit_shape(completed, Y, groups),
        channels=_fit_channels(given, completed, y, n_channels, length),
    )
