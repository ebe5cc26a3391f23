"""The settings of one random projection ensemble."""

from dataclasses import dataclass
from typing import Any

from rpe._ensemble.bases import Base
from rpe._ensemble.screening import Screening


@dataclass(frozen=True)
class Settings:
    """`RPEnsembleClassifier`'s arguments, checked and with every "auto" but alpha's resolved."""

    base: Base
    d: int
    n_blocks: int
    n_candidates: int
    projection: str
    error_estimate: str
    validation_fraction: float = 0.5
    ks: tuple[int, ...] | None = None
    subsample: float = 0.8
    alpha: Any = "auto"
    soft: bool = False
    standardize: bool = False
    n_refinements: int = 0
    screening: Screening | None = None  # of the first round of axes; only the mixture sets it
