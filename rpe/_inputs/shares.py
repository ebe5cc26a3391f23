"""Reads the share of each of a model's classes, from the caller's labels or as the caller states them."""

from typing import Any

import numpy as np

from rpe._inputs.cells import NUMBERS, some
from rpe._inputs.labels import as_labels, factorize_rows

#: Shares that were rounded, such as 0.33 three times, may miss 1 by this much. More would let slips through.
ROUNDING = 0.015


def _class_numbers(labels: list[Any], classes: np.ndarray, argument: str) -> list[int]:
    # A NumPy date does not hash as the Python date that `tolist` makes of it, so both are listed.
    numbers = {label: number for each in (classes, classes.tolist()) for number, label in enumerate(each)}
    if unknown := [label for label in labels if label not in numbers]:
        known = some(classes.tolist())
        raise ValueError(f"{argument} has the unknown label {some(unknown)}. The model's classes are {known}.")
    return [numbers[label] for label in labels]


def class_numbers(y: Any, classes: np.ndarray, n_rows: int) -> np.ndarray:
    distinct, codes = factorize_rows(y, "y", n_rows)
    return np.array(_class_numbers(distinct.tolist(), classes, "y"))[codes]


def _in_class_order(class_shares: Any, classes: np.ndarray) -> list[Any]:
    if hasattr(class_shares, "items"):  # a dict or a series
        given = dict(class_shares.items())
        by_number = dict(zip(_class_numbers(list(given), classes, "class_shares"), given.values()))
        if lacking := [label for number, label in enumerate(classes.tolist()) if number not in by_number]:
            raise ValueError(f"class_shares needs a share for every class, and has none for {some(lacking)}.")
        return [by_number[number] for number in range(len(classes))]
    if (values := as_labels(class_shares)).shape != classes.shape:
        raise ValueError(
            "class_shares must be 'training', a dict from label to share, or one share for each of "
            f"{some(classes.tolist())} in that order; got {class_shares!r:.80}."
        )
    return values.tolist()


def read_class_shares(class_shares: Any, classes: np.ndarray) -> np.ndarray:
    values = _in_class_order(class_shares, classes)
    for label, share in zip(classes.tolist(), values):
        if not (isinstance(share, NUMBERS) and 0 < share <= 1):
            raise ValueError(
                f"class_shares must be numbers above 0 that sum to 1, but that of {label!r} is {share!r}. Write 5 % "
                "as 0.05, and give a class that you do not expect a tiny share."
            )
    shares = np.array(values, float)
    if abs(shares.sum() - 1) > ROUNDING:
        raise ValueError(f"class_shares must sum to 1, but they sum to {shares.sum():.4g}.")
    return shares / shares.sum()
