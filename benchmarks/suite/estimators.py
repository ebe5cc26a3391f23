"""Whole fits, one-row latency, batches and peak memory, on one thread."""

from typing import Any

from sklearn.base import clone

import rpe

from .data import sample

ENSEMBLES = {base: rpe.RPEnsembleClassifier(base) for base in ("lda", "qda", "knn")}
ENSEMBLES |= {"axis": rpe.RPEnsembleClassifier(projection="axis")}
AVERAGES = {
    "purely random": rpe.PurelyRandomForestClassifier(),
    "scale-invariant": rpe.ScaleInvariantForestClassifier(),
    "Breiman": rpe.BreimanForestClassifier(50),
    "perturbed": rpe.PerturbedNeighborClassifier(),
    "bagged": rpe.BaggedNeighborClassifier(),
    "layered": rpe.LayeredNeighborClassifier(),
}


class Ensembles:
    params: Any = (list(ENSEMBLES), [(200, 166), (100, 5000)])
    param_names = ("estimator", "shape")

    def setup(self, name: str, shape: tuple[int, int]) -> None:
        self.estimator, self.data = clone((ENSEMBLES | AVERAGES)[name]).set_params(n_jobs=1), sample(*shape)

    def time_fit(self, *_: Any) -> None:
        self.estimator.fit(*self.data)

    def peakmem_fit(self, *_: Any) -> None:
        self.estimator.fit(*self.data)


class Averages(Ensembles):
    params = (list(AVERAGES), [(10_000, 20), (500, 2000)])


class EnsembleScoring:
    params: Any = (list(ENSEMBLES), [(200, 166)])
    param_names = ("estimator", "shape")
    n_rows = 10_000

    def setup(self, name: str, shape: tuple[int, int]) -> None:
        self.model = clone((ENSEMBLES | AVERAGES)[name]).fit(*sample(*shape)).model_
        self.rows = sample(self.n_rows, shape[1], seed=1)[0]

    def time_one_row(self, *_: Any) -> None:
        self.model.predict(self.rows[:1])

    def time_batch(self, *_: Any) -> None:
        self.model.predict(self.rows, n_jobs=1)


class AverageScoring(EnsembleScoring):
    params = (list(AVERAGES), [(10_000, 20), (500, 2000)])
    n_rows = 50


def timeraw_import_for_scoring() -> str:
    return "from rpe import load"


def timeraw_import_numpy() -> str:
    return "import numpy"
