"""The ensembles that the self-tuning classifier tries, and the columns that they see."""

import math
import zlib
from typing import NamedTuple

import numpy as np

from rpe._fit.data import Training
from rpe._fit.ensemble.bases import BASES
from rpe._fit.ensemble.settings import Settings
from rpe._fit.mixture.kernel_ridge import KernelKind
from rpe._fit.mixture.members import EnsembleKind, MemberKind
from rpe._limits import require_memory
from rpe._models.mixture.views import Clipped, EveryColumn, KeptColumns, Raw, Root, Shape, Standardised, View
from rpe._tables.table import is_sparse, unit_scale

#: The most rows that a block sees. kNN costs their square, and the others gain little from more.
MOST_ROWS = {"knn": 1000, "lda": 2000, "qda": 2000}


class Recipe(NamedTuple):
    view: View
    kind: MemberKind

    @property
    def name(self) -> str:
        return f"{self.kind.name} ({self.view.name})"

    def seed(self, fit_seed: int) -> int:
        """Keyed by name, so that adding a recipe reseeds no other."""
        return fit_seed + zlib.crc32(self.name.encode())


def choose_columns(data: Training) -> KeptColumns:
    """Views are dense, so they keep the varying columns only up to a budget, those of widest spread first."""
    X, n, deviation = data.X, len(data.y), data.columns.deviation
    budget = np.clip(8 * np.count_nonzero(X.data if is_sparse(X) else X), 2**23, 2**25)
    n_kept = max(1, min(int(np.count_nonzero(deviation)), int(np.clip(budget // n, 500, 30_000))))
    require_memory(8 * n * (4 * n_kept + 120 * data.n_classes), "Fit on fewer rows, or use RPEnsembleClassifier.")
    columns = np.sort(np.argsort(-deviation, kind="stable")[:n_kept]).astype(np.int64)
    rows = X[:, columns].toarray() if is_sparse(X) else X.take(columns, axis=1)
    return KeptColumns(columns, unit_scale(rows))


def plan_recipes(n: int, n_features: int, n_kept: int, clipped: Clipped) -> list[Recipe]:
    """Grouped by view. Between them they cover dense and sparse signals, and linear and curved boundaries."""

    def ensemble(view: View, base: str, projection: str, *, d: int, blocks: int, tries: int, rounds: int = 0) -> Recipe:
        settings = Settings(
            base=BASES[base],
            d=max(1, min(d, n_features if view.reads_every_column else n_kept, n // 4)),
            n_blocks=blocks,
            n_candidates=tries,
            projection=projection,
            error_estimate=BASES[base].default_estimate,
            subsample=min(0.8, MOST_ROWS[base] / n),
            soft=True,
            standardize=view.standardised,
            n_refinements=rounds,
        )
        return Recipe(view, EnsembleKind(settings))

    raw, standardised, root = Raw(), Standardised(), Root()
    subspace = max(2, min(30, math.isqrt(n_kept)))
    # Refinement must meet most features in its first round.
    thorough = int(np.clip(n_features // 40, 64, 256))
    return [
        ensemble(EveryColumn(), "lda", "axis", d=5, blocks=320, tries=thorough, rounds=2),
        Recipe(raw, KernelKind()),
        ensemble(raw, "qda", "haar", d=5, blocks=96, tries=32),
        ensemble(raw, "knn", "haar", d=5, blocks=96, tries=32),
        Recipe(standardised, KernelKind()),
        ensemble(standardised, "qda", "haar", d=5, blocks=96, tries=32),
        Recipe(clipped, KernelKind()),
        ensemble(clipped, "qda", "haar", d=5, blocks=96, tries=32),
        ensemble(clipped, "lda", "axis", d=12, blocks=160, tries=32),
        ensemble(clipped, "qda", "axis", d=3, blocks=320, tries=128, rounds=2),
        ensemble(clipped, "knn", "axis", d=5, blocks=160, tries=32, rounds=2),
        ensemble(clipped, "knn", "axis", d=subspace, blocks=160, tries=8),
        Recipe(root, KernelKind()),
        ensemble(root, "lda", "axis", d=12, blocks=160, tries=32),
        ensemble(root, "lda", "axis", d=5, blocks=320, tries=64, rounds=2),
        ensemble(root, "knn", "axis", d=subspace, blocks=160, tries=8),
        Recipe(Shape(), KernelKind()),
    ]
