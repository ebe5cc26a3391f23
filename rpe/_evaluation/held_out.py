"""The predictions that one or more fits made for rows that they had not seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Predictions:
    """One entry for each time that a row was tested."""

    rows: np.ndarray
    folds: np.ndarray
    groups: np.ndarray
    truth: np.ndarray  #: class numbers
    predicted: np.ndarray  #: class numbers
    scores: np.ndarray | None  #: (entries, classes): probabilities if there are any, else decision values
    probabilities: np.ndarray | None
    n_classes: int
    # These two let `rpe.compare` check that two evaluations are paired.
    training_digest: bytes | None = None  #: a hash of every fold's training rows
    ids_digest: bytes | None = None  #: a hash of the table's row ids, if it has any

    @property
    def weights(self) -> np.ndarray:
        """Each entry's weight. A row's entries sum to 1, however often it was tested."""
        return 1 / np.bincount(self.rows)[self.rows]

    @property
    def is_right(self) -> np.ndarray:
        return self.predicted == self.truth

    @property
    def has_one_fit(self) -> bool:
        """Whether the entries are one fixed test set."""
        return bool((self.folds == self.folds[0]).all())

    @property
    def present(self) -> list[int]:
        """The classes that have an entry. A cohort or a stratum may lack some."""
        return np.flatnonzero(np.bincount(self.truth)).tolist()

    @property
    def ranked_classes(self) -> list[int]:
        """The classes whose AUC against the rest is averaged. Two classes have the same AUC, so one is enough."""
        return [1] if self.n_classes == 2 else self.present

    @property
    def confusion(self) -> np.ndarray:
        cells = self.truth * self.n_classes + self.predicted
        return np.bincount(cells, self.weights, self.n_classes**2).reshape(self.n_classes, self.n_classes)

    def take(self, entries: np.ndarray) -> "Predictions":
        arrays: dict[str, Any] = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **{name: each[entries] for name, each in arrays.items()})

    def mean_probabilities(self, n_rows: int) -> np.ndarray | None:
        if self.probabilities is None:
            return None
        means = np.full((n_rows, self.n_classes), np.nan)
        means[self.rows] = 0
        np.add.at(means, self.rows, self.probabilities * self.weights[:, None])
        return means


HeldOut = Predictions  # its name in the pickles of 0.2.0: see `old`
