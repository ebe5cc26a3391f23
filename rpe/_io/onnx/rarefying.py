"""`_preprocess/counts/rarefying.py`, as a graph. It draws the same reads."""

import numpy as np

from rpe._io.onnx.graph import Tensor, concatenate
from rpe._preprocess.counts import rarefying as rule

#: Every ratio of values from here on is whole.
CAP = 2.0**60


def _count_reads(values: Tensor) -> Tensor:
    is_positive = values > 0
    multiples = is_positive.where((values / is_positive.where(values, 1e300).reduce("Min")).minimum(CAP), CAP)
    least = [multiples.reduce("Min")]
    while len(least) < rule.N_LEAST:
        least.append((multiples > least[-1] * (1 + rule.TOLERANCE)).where(multiples, CAP).reduce("Min"))
    has_singletons = (multiples <= 1 + rule.TOLERANCE).reduce("Sum") >= rule.SINGLETONS
    has_singletons &= (least[1] >= 2 * rule.NEARLY) & (least[1] <= 2 / rule.NEARLY) & (least[2] >= 3 * rule.NEARLY)
    tried = np.arange(1, rule.MOST_READS + 1)
    products = concatenate(least).reshape(1, rule.N_LEAST) * tried[:, None]
    misfits = (abs(products - products.op("Round")) > rule.TOLERANCE * products).any(keepdims=False)
    in_least = has_singletons.where(1, misfits.where(rule.COUNTLESS, tried).reduce("Min"))
    return is_positive.where((multiples * in_least + rule.HALF).op("Floor"), 0)


def _scramble(keys: Tensor) -> Tensor:
    for _ in range(3):
        keys = keys % rule.PRIME + rule.MULTIPLIER
        keys = keys * keys % rule.PRIME
    return keys


def _uniforms(reads: Tensor, width: int) -> Tensor:
    by_column = _scramble(reads.graph.constant(np.arange(width, dtype=np.int64)))
    levels = (16 * reads.maximum(1).op("Log")).op("Floor").cast(np.int64)
    seeds = (reads > 0).where(_scramble(by_column + levels), 0).cumsum().slice(width - 1, width)
    return (_scramble(seeds + by_column).cast(float) + 0.5) / rule.PRIME


def _log_of_one_less(p: Tensor) -> Tensor:
    """ONNX has no log1p. Dividing by the difference that rounding left restores the digits (Goldberg, 1991)."""
    rest = 1 - p
    return (rest < 1).where(rest.op("Log") * (p / (1 - rest)), 0 - p)


def _by_terms(u: Tensor, n: Tensor, p: Tensor) -> Tensor:
    quantiles, term, odds = 0 * u, (n * _log_of_one_less(p)).op("Exp"), p / (1 - p)
    for k in range(rule.N_TERMS):
        quantiles, u = quantiles + (u > term), u - term
        term = term * odds * (n - k).maximum(0) / (k + 1)
    return quantiles


def _binomial_quantiles(u: Tensor, n: Tensor, p: Tensor) -> Tensor:
    rarer = p.minimum(1 - p)
    u, mean = (p > 0.5).where(1 - u, u), n * rarer
    z = 4.91 * (u**0.14 - (1 - u) ** 0.14)
    quantiles = (mean + (mean * (1 - rarer)).op("Sqrt") * z + (1 - 2 * rarer) * (z * z - 1) / 6).op("Round")
    quantiles = (mean < rule.SMALL_MEAN).where(_by_terms(u, n, rarer), quantiles)
    return (p > 0.5).where(n - quantiles, quantiles).clip(0, n)


def rarefy(values: Tensor, depths: Tensor, least_reads: int, width: int) -> Tensor:
    reads = _count_reads(values)
    kept = depths / reads.reduce("Sum").maximum(1)
    left = _binomial_quantiles(_uniforms(reads, width), reads, kept.minimum(1))
    return (left < least_reads).where(0, (kept < 1).where(left, values))
