"""Builds an ONNX graph from arithmetic that reads like NumPy's."""

from collections.abc import Callable, Mapping, Sequence
from hashlib import blake2b
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from rpe._scoring.fields import narrowest

COMPARISONS = ("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "IsNaN", "IsInf")


def refusal(what: str) -> ValueError:
    return ValueError(f"to_onnx cannot export {what}.")


def exporter(table: Mapping[Any, Any], kind: type | str) -> Callable[..., Any]:
    """The table's function for a kind of step, view or part."""
    entry = table.get(kind, f"a model that holds {getattr(kind, '__name__', kind)!r}")
    if isinstance(entry, str):
        raise refusal(entry)
    return entry


def _binary(kind: str, reflected: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    def method(self: "Tensor", other: Any) -> "Tensor":
        return self.like(other).op(kind, self) if reflected else self.op(kind, self.like(other))

    return method


class Tensor:
    """A value in a graph. An array or a number that meets one takes its dtype. The first axis is the row."""

    __array_ufunc__ = None  # so that NumPy leaves `array * tensor` to the tensor

    def __init__(self, graph: "Graph", name: str, dtype: Any) -> None:
        self.graph, self.name, self.dtype = graph, name, np.dtype(dtype)

    __add__, __radd__ = _binary("Add"), _binary("Add", reflected=True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", reflected=True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", reflected=True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", reflected=True)
    __pow__, __rpow__ = _binary("Pow"), _binary("Pow", reflected=True)
    __matmul__, __mod__, __and__, __or__ = _binary("MatMul"), _binary("Mod"), _binary("And"), _binary("Or")
    __lt__, __le__ = _binary("Less"), _binary("LessOrEqual")
    __gt__, __ge__ = _binary("Greater"), _binary("GreaterOrEqual")
    equals, minimum, maximum = _binary("Equal"), _binary("Min"), _binary("Max")

    def __invert__(self) -> "Tensor":
        return self.op("Not")

    def __abs__(self) -> "Tensor":
        return self.op("Abs")

    def __bool__(self) -> bool:
        raise TypeError("A tensor has no value until the graph is run.")

    def op(self, kind: str, *others: Any, dtype: Any = None, **attributes: Any) -> "Tensor":
        """Any operator, with this as its first input. Other inputs that are not tensors become constants."""
        inputs = [each if isinstance(each, Tensor) else self.graph.constant(each) for each in others]
        dtype = dtype or (bool if kind in COMPARISONS else self.dtype)
        return self.graph.node(kind, [self, *inputs], [dtype], **attributes)[0]

    def like(self, value: Any) -> "Tensor":
        if isinstance(value, Tensor):
            return value.cast(self.dtype)
        return self.graph.constant(np.asarray(value, self.dtype))

    def cast(self, dtype: Any) -> "Tensor":
        return self if self.dtype == dtype else self.op("Cast", dtype=dtype, to=_code(dtype))

    def rounded_to_float32(self) -> "Tensor":
        return self.cast(np.float32).cast(float)

    def where(self, if_true: Any, if_false: Any) -> "Tensor":
        """Of a condition. Two constants are taken as float64."""
        typed = next((each for each in (if_true, if_false) if isinstance(each, Tensor)), Tensor(self.graph, "", float))
        return self.op("Where", typed.like(if_true), typed.like(if_false), dtype=typed.dtype)

    def clip(self, low: Any, high: Any) -> "Tensor":
        return self.maximum(low).minimum(high)

    def reduce(self, kind: str, axis: int = -1, keepdims: bool = True) -> "Tensor":
        """`kind` is "Sum", "Mean", "Max", "Min" or "SumSquare". Truth values are counted as 0 and 1."""
        values = self.cast(float) if self.dtype == bool else self
        return values.op(f"Reduce{kind}", _integers([axis]), keepdims=int(keepdims))

    def any(self, axis: int = -1, keepdims: bool = True) -> "Tensor":
        return self.reduce("Sum", axis, keepdims) > 0

    def reshape(self, *shape: int) -> "Tensor":
        """`shape` is that of one row."""
        return self.op("Reshape", _integers([0, *shape]))

    def transpose(self, *axes: int) -> "Tensor":
        return self.op("Transpose", perm=axes)

    def slice(self, start: int, stop: int, axis: int = -1) -> "Tensor":
        return self.op("Slice", *_integers([[start], [stop], [axis]]))

    def pad(self, before: int, after: int) -> "Tensor":
        """With zeros, along the last axis."""
        return self.op("Pad", _integers([before, after]), self.like(0), _integers([-1]))

    def take(self, places: Any, axis: int = -1) -> "Tensor":
        """As `np.take`. None is every place."""
        return self if places is None else self.op("Gather", _integers(places), axis=axis)

    def take_along(self, places: "Tensor") -> "Tensor":
        """As `np.take_along_axis`, on the last axis, but without broadcasting."""
        return self.op("GatherElements", places.cast(np.int64), axis=-1)

    def cumsum(self) -> "Tensor":
        return self.op("CumSum", _integers(-1))


def concatenate(tensors: Sequence[Tensor], axis: int = -1) -> Tensor:
    return tensors[0].op("Concat", *tensors[1:], axis=axis)


def _integers(values: Any) -> np.ndarray:
    return np.asarray(values, np.int64)


def _code(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def declare(tensor: Tensor, shape: Sequence[int | str] | None = None) -> ValueInfoProto:
    return helper.make_tensor_value_info(tensor.name, _code(tensor.dtype), shape)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, TensorProto] = {}
        self._numbers = count()

    def node(self, kind: str, inputs: Sequence[Tensor], dtypes: Sequence[Any], **attributes: Any) -> list[Tensor]:
        outputs = [Tensor(self, f"{kind}_{next(self._numbers)}", dtype) for dtype in dtypes]
        taken, given = ([each.name for each in tensors] for tensors in (inputs, outputs))
        self.nodes.append(helper.make_node(kind, taken, given, **attributes))
        return outputs

    def constant(self, values: Any) -> Tensor:
        """Equal arrays are stored once, and large ones in the narrowest dtype that loses nothing."""
        values = np.asarray(values)
        stored = narrowest(values) if values.dtype == np.float64 and values.size > 64 else values
        proto = numpy_helper.from_array(stored)
        proto.name = "constant_" + blake2b(proto.SerializeToString(), digest_size=12).hexdigest()
        self.constants[proto.name] = proto
        return Tensor(self, proto.name, stored.dtype).cast(values.dtype)

    def output(self, tensor: Tensor, name: str, shape: Sequence[int | str]) -> ValueInfoProto:
        self.nodes.append(helper.make_node("Identity", [tensor.name], [name]))
        return declare(Tensor(self, name, tensor.dtype), shape)

    def _branch(self, build: Callable[[], Sequence[Tensor]]) -> GraphProto:
        outer, self.nodes = self.nodes, []
        outputs = [declare(each.op("Identity")) for each in build()]
        inner, self.nodes = self.nodes, outer
        return helper.make_graph(inner, f"branch_{next(self._numbers)}", [], outputs)

    def only_if(self, needed: Tensor, build: Callable[[], Sequence[Tensor]], usual: Sequence[Tensor]) -> list[Tensor]:
        """What `build` gives if any of `needed` is true, and otherwise `usual`, without the cost of running it."""
        condition = needed.cast(float).op("ReduceSum", keepdims=0) > 0
        branches = {"then_branch": self._branch(build), "else_branch": self._branch(lambda: usual)}
        return self.node("If", [condition], [each.dtype for each in usual], **branches)
