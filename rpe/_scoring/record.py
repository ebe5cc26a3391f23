"""What every part of a fitted model is made of."""

import math
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any, ClassVar, Generic, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import DTypeLike

#: In bytes: a cache line, and the widest vector.
ALIGNMENT = 64

T = TypeVar("T")


class cached_property(Generic[T]):
    """As in functools, without the lock that it has in Python 3.11.

    A process that is forked while another thread holds that lock waits for it for ever. Without it, two threads may
    both compute the value. Both then get the one that was stored first.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self.name, self.compute(instance))


@dataclass_transform(eq_default=False, frozen_default=True)
class Record:
    """Named fields that never change. Whatever is derived from them is a `cached_property`.

    Each subclass is a frozen dataclass. They share these methods, since generating their own would double the time
    that it takes to import rpe.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _defaults: ClassVar[dict[str, Any]]  # of every field, in order

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would work out a signature
        dataclass(cls, init=False, repr=False, eq=False)
        cls._defaults = {field.name: field.default for field in fields(cls)}

    def __init__(self, *in_order: Any, **by_name: Any) -> None:
        values = self._defaults | dict(zip(self._defaults, in_order)) | by_name
        if max(len(values), len(in_order) + len(by_name)) > len(self._defaults) or any(
            each is MISSING for each in values.values()
        ):
            raise TypeError(f"{type(self).__name__} has the fields {', '.join(self._defaults)}.")
        vars(self).update(values)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A {type(self).__name__} cannot be changed.")

    def __getstate__(self) -> dict[str, Any]:
        """Cluster workers send records back. They leave out what is cached, which may be compiled objects."""
        return {name: getattr(self, name) for name in self._defaults}

    def prepare(self) -> None:
        """Derives all that scoring needs, so that the first row does not wait and forked workers share it."""


class ReadOnly(Record):
    """A record that only an earlier release fitted. It is saved again as it was read."""

    as_read: dict[str, Any]


class PackRecord(Record):
    """A record with arrays that have one entry for each pack of members."""

    def by_pack(self) -> tuple[str, ...]:
        """The names of those fields."""
        raise NotImplementedError

    def first_packs(self, n_packs: int) -> Self:
        return replace(self, **{name: getattr(self, name)[:n_packs] for name in self.by_pack()})

    def followed_by(self, others: list[Self]) -> Self:
        """This record's packs, and then those of the others."""
        if not others:
            return self
        records = [self, *others]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(each, name) for each in records]) for name in self.by_pack()
        }
        return replace(self, **joined)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An array that starts on a cache line, so that no vector load spans two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)
