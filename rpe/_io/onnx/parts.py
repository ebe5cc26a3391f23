"""A mixture and its parts, as a graph."""

from typing import Any

from rpe._auto.model import Mixture
from rpe._auto.parts.kernel import KernelPart, KernelRidge, LandmarkKernels
from rpe._auto.parts.part import SCORE_LIMIT, EnsemblePart, LinearPart
from rpe._io.onnx.ensemble import scaled, vote_shares
from rpe._io.onnx.graph import Tensor, exporter
from rpe._io.onnx.views import VIEWS
from rpe._scoring.scaling import FARTHEST


def _limited(scores: Tensor) -> Tensor:
    return scores.clip(-SCORE_LIMIT, SCORE_LIMIT)


def _linear(part: LinearPart, seen: Tensor) -> Tensor:
    return part.weight * _limited(seen.take(part.columns) @ part.coefficients.T + part.intercept)


def _kernels(part: KernelPart, seen: Tensor) -> Tensor:
    if part._linear:
        return _linear(part._linear, seen)
    landmarks, scaling = part.indexed
    rows = scaled(seen, scaling.centre, scaling.scale)
    products = rows @ landmarks.rows().T
    distances = (rows.reduce("SumSquare") + landmarks.squared_lengths - 2 * products).maximum(0)
    scores = []
    for gamma, weight, coefficients, intercept in zip(part.gammas, part.weights, part.coefficients, part.intercepts):
        values = (-gamma * distances).op("Exp") if gamma else products
        scores.append(weight * _limited(values @ coefficients.T + intercept))
    return sum(scores[1:], scores[0])


#: Each function takes the part, and the rows as its view gives them. It gives `Part.class_scores`.
PARTS: dict[type, Any] = {
    LinearPart: _linear,
    KernelRidge: _kernels,
    LandmarkKernels: _kernels,
    EnsemblePart: lambda part, seen: part.weight * vote_shares(part.ensemble, seen),
}


def mixture_logits(mixture: Mixture, X: Tensor) -> Tensor:
    kept = mixture.kept
    rows = (X.take(kept.columns) * kept.unit).clip(-FARTHEST, FARTHEST)
    total = 0 * rows.slice(0, 1) + mixture.intercept  # a mixture may have no parts
    for view, parts in mixture.by_view:
        seen = exporter(VIEWS, view.saved_as)(view, rows, kept.count(mixture.n_features))
        for part in parts:
            total = total + exporter(PARTS, type(part))(part, seen)
    return total * mixture.sharpness
