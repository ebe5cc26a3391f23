"""The input steps, which stand between the caller's row and the rule."""

import math
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Row:
    """A row on its way through the steps, with what they have found that bears on its logits."""

    values: np.ndarray
    trust: float = 1.0
    log_priors: np.ndarray | float = 0.0
    completeness: float = 1.0

    def adjusted(self, logits):
        return self.trust * logits + (1 - self.trust) * self.log_priors


def scrambled(key):
    for _ in range(3):
        key = (key % (2**31 - 1) + 48271) ** 2 % (2**31 - 1)
    return key


def reads_of(values):
    """Of a row's positive values."""
    multiples, close, least = np.minimum(values / values.min(), 2.0**60), 1.1e-5, [1.0]
    while len(least) < 10:
        least.append(multiples[multiples > least[-1] * (1 + close)].min(initial=2.0**60))
    if np.sum(multiples <= 1 + close) >= 3 and 3 <= least[1] ** 2 <= 16 / 3 and least[2] ** 2 >= 27 / 4:
        in_least = 1
    else:
        fitting = (k for k in range(1, 129) if all(abs(k * x - round(k * x)) <= close * k * x for x in least))
        in_least = next(fitting, 2**30)
    return np.floor(multiples * in_least + (0.5 - 1 / 1009))


def binomial_quantile(u, n, p):
    if p > 0.5:
        return n - binomial_quantile(1 - u, n, 1 - p)
    if n * p < 10:
        terms = [math.comb(int(n), k) * p**k * math.exp((n - k) * math.log1p(-p)) for k in range(32)]
        return min(np.sum(np.cumsum(terms) < u), n)
    z = 4.91 * (u**0.14 - (1 - u) ** 0.14)
    return min(max(round(n * p + math.sqrt(n * p * (1 - p)) * z + (1 - 2 * p) * (z * z - 1) / 6), 0), n)


def rarefied(values, depth, least_reads):
    columns, result = np.flatnonzero(values > 0).tolist(), values.copy()
    if not columns:
        return result
    reads = reads_of(values[columns])
    seed = sum(scrambled(scrambled(j) + math.floor(16 * math.log(n))) for j, n in zip(columns, reads))
    kept = min(depth / reads.sum(), 1)
    for j, n in zip(columns, reads):
        left = binomial_quantile((scrambled(seed + scrambled(j)) + 0.5) / (2**31 - 1), n, kept)
        result[j] = 0 if left < least_reads else left if kept < 1 else values[j]
    return result


def proportions(step, row):
    assert not (row.values < 0).any(), "the row holds a negative count"
    values, usual = row.values, step.get("usual", np.zeros(len(row.values))).astype(float)
    if "abundant" in step:
        usual = np.full(len(values), max(1 - usual.sum(), 0) / (len(values) - len(usual)))
        usual[step["abundant"]] = step["usual"]
    coverage = max(1 - usual[np.isnan(values)].sum(), 1e-6)
    if "depth" in step:
        values = rarefied(values, step["depth"] * coverage, step["least_reads"])
    return replace(row, values=np.sqrt(values / (np.nansum(values) / coverage or 1)).astype(np.float32).astype(float))


def batch(step, row):
    values = (row.values - step["origin"]) * step["scale"] + step["destination"]
    if "flat" in step and (np.fmax.reduce(row.values) - np.fmin.reduce(row.values)) / 2 <= step["flat"]:
        values = 0 * values
    return replace(row, values=np.where(step["scale"] == 0, np.nan, values))


def unknown_batch(step, row):
    raise ValueError("the model is not adapted to a batch")


def _from_neighbours(residuals, j, smoothness):
    """The mean of an autoregression at j, given its nearest values on either side."""
    known = np.flatnonzero(~np.isnan(residuals))
    near = np.concatenate([known[known < j][-1:], known[known > j][:1]])
    return smoothness ** np.abs(near - j) @ np.linalg.solve(smoothness ** np.abs(near - near[:, None]), residuals[near])


def fill(step, row):
    mean, deviation, W, noise = step["mean"], step["deviation"], step["loadings"].astype(float), step["noise"]
    whole, columns = row.values.copy(), step.get("columns", slice(None))
    whole[step.get("ignored", [])] = 0
    x, completeness = whole[columns].copy(), np.mean(~np.isnan(whole))
    present = ~np.isnan(x)
    z = np.divide(x - mean, deviation, out=np.zeros(len(x)), where=deviation > 0)
    inverse = np.linalg.inv(noise * np.eye(W.shape[1]) + W[present].T @ W[present])
    t, lost = inverse @ W[present].T @ z[present], 0
    residuals = np.where(present, (z - W @ t) * (deviation > 0), np.nan)
    for j in np.flatnonzero(~present):
        x[j] = mean[j] + deviation[j] * (W[j] @ t + _from_neighbours(residuals, j, step["smoothness"]))
        unknown = noise * (1 + W[j] @ inverse @ W[j]) / (noise + W[j] @ W[j])
        lost += step["reliance"][j] * (unknown if step["discounts"] else 1)
    whole[columns] = x
    trust = np.clip((1 - lost) / max(1 - step["usual_loss"], 1e-9), 0, 1)
    return Row(np.nan_to_num(whole), trust, step["log_priors"], completeness)


def bridged(channel):
    known, result = np.flatnonzero(~np.isnan(channel)), channel.copy()
    for before, after in zip([-1, *known], [*known, len(channel)]):
        if len(known) >= 0.4 * len(channel) and after - before - 1 <= max(1, len(channel) // 20):
            result[before + 1 : after] = np.interp(range(before + 1, after), known, channel[known])
    return result


def windows(step, row):
    length, n = step["length"], max(np.flatnonzero(~np.isnan(row.values).all(axis=0)), default=-1) + 1
    size = len(step["centre"]) * length
    if n == 0:
        return replace(row, values=np.full(2 * size + 1 if step["unequal"] else size, np.nan))
    z = (row.values[:, :n] - step["centre"][:, None]) * step["scale"][:, None]
    for channel, reach in zip(z, step.get("reach", ())):
        far = np.abs(channel) > reach
        channel[far] = np.sign(channel[far]) * reach * (1 + np.log(np.abs(channel[far]) / reach))
    z = np.array([bridged(each) for each in z])
    resampled, reach = np.empty((len(z), length)), max((n - 1) / max(length - 1, 1), 1)
    for i in range(length):
        weights = 1 - np.abs(np.arange(n) - i * (n - 1) / max(length - 1, 1)) / reach
        resampled[:, i] = np.average(z[:, weights > 0], axis=1, weights=weights[weights > 0])
    values = [resampled.ravel()]
    if step["unequal"]:
        own = z[:, (n - length) // 2 :][:, :length] if n > length else np.pad(z, ((0, 0), (0, length - n)), "symmetric")
        values += [own.ravel(), [np.log(n / length)]]
    return replace(row, values=np.concatenate(values).astype(np.float32).astype(float))


#: Each takes the saved step and a `Row`, and returns a `Row`.
STEPS = {"windows": windows, "proportions": proportions, "batch": batch, "unknown batch": unknown_batch, "fill": fill}


def run_with_gaps(steps, values):
    row = Row(np.array(values, float))
    for step in steps:
        row = STEPS[step["kind"]](step, row)
    return row


def run(steps, values):
    row = run_with_gaps(steps, values)
    assert np.isfinite(row.values).all(), "the row has a gap that no step fills"
    return row
