"""The columns that move with another, among many that are independent noise. They are found without the labels.

A few hidden factors show as a few correlated columns, even if no column tells the classes apart alone. Comparing every
pair of columns would cost their square, so wide tables are sorted by random hyperplanes, which brings correlated
columns near each other, and only neighbours are compared.
"""

import numpy as np

from rpe._auto.views.view import View
from rpe._core.common.algebra import matmul
from rpe._scoring.explanation import widen
from rpe._scoring.fields import Fields, State, require

#: Columns are compared within blocks of about BLOCK, in each of N_SORTS orders. More of either find more pairs, and
#: cost time in proportion.
BLOCK, N_SORTS = 192, 4
#: The view is worth trying only if no more than this fraction of the columns have a partner. Otherwise it is much like
#: the standardised one.
MOST_PARTNERED = 0.3
#: Standardised values are held within this, so that an outlying row does not make every column correlate.
LIMIT = 3.0
#: With fewer rows chance explains all but the strongest correlations, and fewer columns hide nothing.
LEAST_ROWS, LEAST_COLUMNS = 50, 20


class Correlated(View):
    """The few columns that correlate with another, among many that do not. The stronger count for more."""

    saved_as = name = "correlated"

    columns: np.ndarray  # rising
    weights: np.ndarray

    def width(self, n_kept: int) -> int:
        return len(self.columns)

    def cost(self, n_kept: int) -> float:
        return 20 * len(self.columns)

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows.take(self.columns, axis=1) * self.weights

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return widen(super().attribute(rows, baseline, slopes), self.columns, rows.shape[1])

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        columns = fields.array("columns", "i8", (None,), 0, n_kept - 1)
        require((np.diff(columns) > 0).all(), "'columns' do not rise")
        return {"columns": columns, "weights": fields.floats("weights", columns.shape, 0, 1)}


def _unit_columns(rows: np.ndarray) -> np.ndarray:
    """[column, row], centred and of unit length."""
    Z = np.ascontiguousarray(rows.T) - rows.mean(axis=0)[:, None]
    bound = LIMIT * np.sqrt(np.einsum("ji,ji->j", Z, Z) / len(rows))[:, None]
    Z.clip(-bound, bound, out=Z)
    Z -= Z.mean(axis=1, keepdims=True)
    Z /= np.maximum(np.sqrt(np.einsum("ji,ji->j", Z, Z)), 1e-150)[:, None]
    return Z


def _closest(Z: np.ndarray, own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The size of each `own` column's largest correlation with one of the `others`, itself excepted."""
    correlations = matmul(Z[own], Z[others].T)
    correlations[own[:, None] == others] = 0
    return np.abs(correlations, out=correlations).max(axis=1)


def _blocks(Z: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Sets of columns to compare. Two columns that correlate, with either sign, are likely to share one."""
    if len(Z) <= BLOCK * N_SORTS:
        return [np.arange(len(Z))]
    n_blocks, blocks = len(Z) // BLOCK, []
    n_bits = int(n_blocks).bit_length()
    sides = matmul(Z, rng.standard_normal((Z.shape[1], N_SORTS * (1 + n_bits)))) > 0
    for own in np.split(sides, N_SORTS, axis=1):
        blocks += np.array_split(np.lexsort((own[:, 1:] ^ own[:, :1]).T), n_blocks)
    return blocks


def _chance(n_rows: int, n_comparisons: int) -> float:
    """The correlation that independent columns pass about once in so many comparisons, by Fisher's z."""
    return float(np.tanh(np.sqrt(2 * np.log(n_comparisons) / (n_rows - 3))))


def find_correlated(rows: np.ndarray, seed: int) -> Correlated | None:
    """Weighs each standardised column by how far its largest correlation exceeds chance. None if that is no use."""
    (n, p), rng = rows.shape, np.random.default_rng(seed)
    if n < LEAST_ROWS or p < LEAST_COLUMNS:
        return None
    probes = _unit_columns(rows[:, rng.permutation(p)[:BLOCK]])
    every_probe = np.arange(len(probes))
    if np.mean(_closest(probes, every_probe, every_probe) > _chance(n, len(probes) ** 2)) > MOST_PARTNERED:
        return None  # most tables of genes end here, at little cost
    Z, closest = _unit_columns(rows), np.zeros(p)
    for block in _blocks(Z, rng):
        closest[block] = np.maximum(closest[block], _closest(Z, block, block))
    if p > BLOCK * N_SORTS:  # a column that the sorting parted from its partners is found through one of them
        strongest = np.argsort(-closest, kind="stable")[:BLOCK]
        for block in np.array_split(np.arange(p), p // BLOCK):
            closest[block] = np.maximum(closest[block], _closest(Z, block, strongest))
    n_compared = min(p, BLOCK * N_SORTS)
    columns = np.flatnonzero(closest > _chance(n, p * n_compared))
    if not 2 <= len(columns) <= MOST_PARTNERED * p:
        return None
    weights = (closest[columns] - _chance(n, n_compared)) / rows[:, columns].std(axis=0)
    return Correlated(columns.astype(np.int64), weights / weights.max())
