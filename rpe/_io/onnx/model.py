"""A whole model as a graph: the input stage, the guard, the scorer, and then probabilities and labels."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import ModelProto, helper

import rpe
from rpe._auto.model import Mixture
from rpe._ensemble.model import Ensemble
from rpe._io.onnx.ensemble import ensemble_logits
from rpe._io.onnx.graph import Graph, Tensor, declare, refusal
from rpe._io.onnx.parts import mixture_logits
from rpe._io.onnx.steps import Flow, through_stage
from rpe._scoring.record import ReadOnly
from rpe._serving.assessing import plain_labels
from rpe._serving.contents import Contents
from rpe._uncertainty.guard import FADE, HUGE, TINY, Guard

#: Those of ONNX 1.13. Later ones would shut out older runtimes, and add nothing that is needed.
OPSET, IR_VERSION = 18, 8
SCORERS: dict[type, Callable[[Any, Tensor], Tensor]] = {Mixture: mixture_logits, Ensemble: ensemble_logits}


def _guarded(guard: Guard, flow: Flow, width: int) -> Flow:
    n_channels = width // guard.length
    channels = flow.values.slice(0, n_channels * guard.length).reshape(n_channels, guard.length)
    size = abs(channels).reduce("Mean", keepdims=False).reduce("Mean") / 2
    spread = (channels.reduce("Max", keepdims=False) - channels.reduce("Min", keepdims=False)).reduce("Mean") / 2
    too_small = guard.least_size * flow.completeness / size.maximum(TINY)
    too_flat = guard.least_spread * flow.completeness / spread.maximum(TINY)
    excess = (size / np.clip(guard.most_size, TINY, HUGE)).maximum(too_small).maximum(too_flat)
    share = 1 - excess.clip(1, FADE).op("Log") / np.log(FADE)
    return flow._replace(trust=share * flow.trust, log_priors=guard.log_priors)


def _storable(classes: np.ndarray) -> np.ndarray:
    """In the types that every runtime has: bool, int64, float64, or else text."""
    dtype = {"b": bool, "i": np.int64, "u": np.int64, "f": np.float64}.get(classes.dtype.kind)
    if dtype is not None and classes.astype(dtype).tolist() == classes.tolist():
        return classes.astype(dtype)
    return np.array(list(map(str, plain_labels(classes))), object)


def _logits(contents: Contents, X: Tensor) -> tuple[Tensor, Tensor]:
    """[row, class], and [row, 1]: whether `Model.predict` refuses the row."""
    scorer = contents.scorer
    if type(scorer) not in SCORERS:
        kind = scorer.description + " of format 1. Fit it again" * isinstance(scorer, ReadOnly)
        raise refusal(f"a model whose kind is {kind}")
    flow = through_stage(contents.stage, X)
    if contents.guard is not None:
        flow = _guarded(contents.guard, flow, scorer.n_features)
    logits = SCORERS[type(scorer)](scorer, flow.values)
    if flow.log_priors is not None:
        logits = flow.trust * logits + (1 - flow.trust) * flow.log_priors
    return logits if contents.logit_shift is None else logits + contents.logit_shift, flow.refused


def export(contents: Contents) -> ModelProto:
    if isinstance(contents.scorer, Mixture):
        contents.scorer.refuse_to_expose(contents.classes)
    graph, stage, classes = Graph(), contents.stage, contents.classes
    X = Tensor(graph, "X", np.float32)
    logits, refused = _logits(contents, X)
    probabilities = refused.where(np.nan, logits.op("Softmax", axis=1)).cast(np.float32)
    numbers = logits.op("ArgMax", dtype=np.int64, axis=1, keepdims=0)
    numbers = refused.take(0).where(contents.commonest_class, numbers)
    shape = [stage.n_features] + ([] if stage.layout is None else [stage.layout.length])
    outputs = [
        graph.output(graph.constant(_storable(classes)).op("Gather", numbers), "label", ["rows"]),
        graph.output(probabilities, "probabilities", ["rows", len(classes)]),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "rpe", [declare(X, ["rows", *shape])], outputs, [*graph.constants.values()]),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="rpe",
        producer_version=rpe.__version__,
    )
    described = {"classes": json.dumps(plain_labels(classes)), "feature_names": json.dumps(stage.feature_names)}
    helper.set_model_props(model, described | {"metadata": contents.metadata})
    return model
