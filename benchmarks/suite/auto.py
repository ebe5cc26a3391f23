"""The self-tuning classifier from fit to file to score, on one thread."""

import tempfile
from pathlib import Path

import rpe

from .data import curved, sample, signals

CASES = {"narrow": (sample, 200, 166), "wide": (sample, 100, 5000), "signals": (signals, 100, 500)}


class Fit:
    params = (list(CASES), [True, False])
    param_names = ("data", "keep_rows")

    def setup(self, case: str, keep_rows: bool) -> None:
        make, n, p = CASES[case]
        self.data = make(n, p)
        self.estimator = rpe.AutoRPEnsembleClassifier(keep_rows=keep_rows, n_jobs=1, random_state=0)

    def time_fit(self, *_: object) -> None:
        self.estimator.fit(*self.data)

    def peakmem_fit(self, *_: object) -> None:
        self.estimator.fit(*self.data)


class ManyRows:
    """Trial rounds, then exact kernels or landmarks."""

    params = ([1000, 4000],)
    param_names = ("rows",)

    def setup(self, n_rows: int) -> None:
        self.data, self.estimator = curved(n_rows, 100), rpe.AutoRPEnsembleClassifier(n_jobs=1, random_state=0)

    def time_fit(self, _: int) -> None:
        self.estimator.fit(*self.data)

    def peakmem_fit(self, _: int) -> None:
        self.estimator.fit(*self.data)


class Serve:
    params = (list(CASES),)
    param_names = ("data",)

    def setup(self, case: str) -> None:
        make, n, p = CASES[case]
        self.folder, self.rows = tempfile.TemporaryDirectory(), make(1000, p, seed=1)[0]
        self.path = Path(self.folder.name, "model.rpe")
        rpe.AutoRPEnsembleClassifier(random_state=0).fit(*make(n, p)).save(self.path)
        self.model = rpe.load(self.path)

    def teardown(self, _: str) -> None:
        self.folder.cleanup()

    def time_load(self, _: str) -> None:
        rpe.load(self.path)

    def time_one_row(self, _: str) -> None:
        self.model.predict(self.rows[:1])

    def time_batch(self, _: str) -> None:
        self.model.predict(self.rows, n_jobs=1)

    def time_explain(self, _: str) -> None:
        self.model.explain(self.rows[:20], n_jobs=1)
