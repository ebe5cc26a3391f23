"""What a result remembers of the call that made it. Row ids may name patients, so it keeps only hashes of them."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline

from rpe._inputs.index import row_ids
from rpe._model import Model


class Source(NamedTuple):
    n_rows: int  #: of X, tested or not
    name: str | None = None  #: the classifier's. Results of 0.3.0 and before lack this and all that follows.
    is_frozen: bool = False  #: it was fitted before the call
    groups_given: bool = False
    n_training_rows: int | None = None  #: of a frozen model that knows
    order: tuple[bytes, bytes] | None = None  #: `order_of` the rows
    was_adapted: bool | None = None  #: to each batch that was left out. None without batches.
    atypical: float | None = None  #: the share of a cohort that the model found atypical, if that is too many

    @property
    def caution(self) -> str | None:
        if self.atypical is None:
            return None
        return (
            f"The model finds {self.atypical:.0%} of the cohort unlike its training samples, where 5% would be usual. "
            "Some may be blank, in other units or from another batch. They count in every measure."
        )

    @property
    def adapting(self) -> str:
        """A sentence on what was done for the batches that were left out, if any were."""
        if self.was_adapted:
            return f"{self.name} was adapted to each batch, taking its classes to be mixed as in training."
        return "" if self.was_adapted is None else f"{self.name} was not adapted to the batches."


def name_of(model: Any) -> str:
    if isinstance(model, Model):
        return model.metadata["estimator"] or "rpe.Model"
    if isinstance(model, Pipeline):
        return " + ".join(name_of(step) for _, step in model.steps if step not in (None, "passthrough"))
    return type(model).__name__


def digest(pieces: Iterable[bytes]) -> bytes:
    hashed = blake2b(digest_size=16)
    for piece in pieces:
        hashed.update(len(piece).to_bytes(8) + piece)
    return hashed.digest()


def digest_of_ids(ids: list[str] | None) -> bytes | None:
    return None if ids is None else digest(each.encode(errors="replace") for each in ids)


def order_of(*containers: Any) -> tuple[bytes, bytes] | None:
    """Hashes of the row ids of the first container that has any: sorted, and as they are."""
    given = next((ids for ids in map(row_ids, containers) if ids is not None), None)
    if given is None:
        return None
    ids = [str(each).encode(errors="replace") for each in given]
    return digest(sorted(ids)), digest(ids)


def are_reordered(first: tuple[bytes, bytes] | None, second: tuple[bytes, bytes] | None) -> bool:
    """Whether two results of `order_of` are of the same ids in different orders."""
    return first is not None and second is not None and first[0] == second[0] and first[1] != second[1]
