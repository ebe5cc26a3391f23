"""Draws most pictures of the manual, from scikit-learn's data and simulations: python examples/plots.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split

import rpe


def panel_sizes() -> Axes:
    """Of the example in docs/panels.md."""
    X, y = np.random.default_rng(0).normal(size=(80, 500)), np.repeat(["healthy", "tumour"], 40)
    X[40:, :4] += [1.8, 1.6, -1.6, -1.4]
    sizes = [1, 2, 3, 4, 8, 16, 32]
    panels = [rpe.AutoRPEnsembleClassifier(max_features=size, random_state=0) for size in sizes]
    accuracies = [rpe.evaluate(each, X, y, n_repeats=1, random_state=0).accuracy for each in panels]
    error, high, low = 100 - 100 * np.array([[each.value, each.low, each.high] for each in accuracies]).T
    _, ax = pyplot.subplots(figsize=(6.4, 3.4), layout="constrained")
    ax.errorbar(sizes, error, [error - low, high - error], marker="o", capsize=3)
    ax.set(xscale="log", xlabel="Genes in the panel", ylabel="Error in %, with its 95 % interval", ylim=(0, None))
    ax.set_xticks(sizes, map(str, sizes))
    ax.minorticks_off()
    return ax


def adapting() -> Axes:
    """Of the example in docs/another-study.md."""
    rng = np.random.default_rng(0)
    site, y = np.repeat([0, 1, 2], 60), np.tile([0, 1], 90)
    X = rng.normal(size=(180, 20)) + 1.5 * np.outer(y, np.arange(20) < 4) + rng.normal(size=(3, 20))[site]
    new = site == 2
    X[new] += 2
    plain = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[~new], y[~new])
    corrected = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[~new], y[~new], batches=site[~new])
    models = {
        "Ignoring the batches": plain.model_,
        "With batches and adapt": corrected.model_.adapt(X[new], class_shares="training"),
    }
    heights = y[new] + rng.uniform(-0.3, 0.3, new.sum())
    _, axes = pyplot.subplots(2, figsize=(6.4, 4), sharex=True, layout="constrained")
    for (name, model), ax in zip(models.items(), axes):
        scores = model.decision_function(X[new])
        right = (scores > 0) == y[new]
        ax.scatter(scores[right], heights[right], s=14, alpha=0.6, linewidths=0)
        ax.scatter(scores[~right], heights[~right], s=22, marker="x", color="tab:red")
        ax.axvline(0, color="black", linestyle=":")
        ax.set_yticks([0, 1], ["control", "case"])
        ax.set(title=f"{name}: {np.sum(~right)} of {len(right)} wrong", ylim=(1.5, -0.5))
    axes[-1].set_xlabel("Log odds of being a case, at the new site")
    return axes[-1]


def window_explanation() -> Axes:
    """Of the example in docs/windows.md."""
    recordings = np.random.default_rng(0).normal(size=(12, 3, 160))
    recordings[1::2, 1] += 1.5 * np.sin(0.9 * np.arange(160))
    X = np.concatenate([sliding_window_view(each, 64, axis=1).swapaxes(0, 1)[::32] for each in recordings])
    groups = np.repeat(np.arange(12), len(X) // 12)
    y = np.array(["steady", "tremor"])[groups % 2]
    classifier = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X, y, groups=groups)
    return rpe.plot.explanation(classifier.explain(X[4:5]), classes=classifier.classes_)


def typicality() -> Axes:
    """Of the example in docs/doubt.md."""
    X, y = load_breast_cancer(return_X_y=True)
    model, new = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[::4], y[::4]).model_, X[1::2]
    samples = {
        "as measured": new,
        "times 1.1": 1.1 * new,
        "times 2": 2 * new,
        "divided by 1,000": new / 1000,
        "all zeros": 0 * new,
    }
    rng, lowest, names = np.random.default_rng(0), 1e-4, []
    _, ax = pyplot.subplots(figsize=(6.4, 3.4), layout="constrained")
    for place, (name, rows) in enumerate(samples.items()):
        values = model.typicality(rows)
        colours = np.where(values < 0.05, "tab:red", "tab:blue")
        heights = place + rng.uniform(-0.3, 0.3, len(rows))
        ax.scatter(np.maximum(values, lowest), heights, s=8, c=colours, alpha=0.6, linewidths=0)
        names.append(f"{name}\n{100 * np.mean(values < 0.05):.0f} % refused")
    ax.axvline(0.05, color="black", linestyle=":")
    ax.set(xscale="log", xlabel="Typicality", ylim=(len(samples) - 0.5, -0.5))
    ax.set_xticks([lowest, 0.001, 0.01, 0.05, 1], ["0.0001 or less", "0.001", "0.01", "0.05", "1"])
    ax.set_yticks(range(len(samples)), names)
    ax.minorticks_off()
    return ax


data = load_breast_cancer(as_frame=True)
X, X_test, y, y_test = train_test_split(data.data, data.target_names[data.target], train_size=200, random_state=0)
ensemble = rpe.RPEnsembleClassifier(n_components=2, standardize=True, random_state=0).fit(X, y)
auto = rpe.AutoRPEnsembleClassifier(random_state=0).fit(data.data[::2], data.target_names[data.target[::2]])
digits, numbers = load_digits(return_X_y=True)
threes_and_eights = digits[(numbers == 3) | (numbers == 8)], numbers[(numbers == 3) | (numbers == 8)]
planar = rpe.RPEnsembleClassifier(n_components=2, n_candidates=500, random_state=0).fit(*threes_and_eights)

# Spectra with three bands. The one at 1,450 nm is higher in wet samples.
rng, wavelengths, wet = np.random.default_rng(0), np.arange(1100, 1900, 4), np.arange(120) % 2
bands = np.exp(-0.5 * ((wavelengths - np.array([[1210], [1450], [1730]])) / [[40], [25], [50]]) ** 2)
heights = rng.normal([1.0, 0.5, 0.8], 0.05, (120, 3)) + np.outer(wet, [0, 0.2, 0])
spectra = pd.DataFrame(heights @ bands + rng.normal(0, 0.005, (120, 200)), columns=wavelengths)
moisture = rpe.AutoRPEnsembleClassifier(random_state=0).fit(spectra[:100], np.array(["dry", "wet"])[wet[:100]])

pictures = {
    "explanation": rpe.plot.explanation(auto.explain(data.data[1::2]), 3, classes=auto.classes_),
    "explanation-ordered": rpe.plot.explanation(moisture.explain(spectra[100:]), 1, classes=moisture.classes_),
    "held-out-scores": rpe.plot.held_out_scores(auto),
    "vote-shares": rpe.plot.vote_shares(ensemble),
    "error-by-members": rpe.plot.error_by_members(ensemble, X_test, y_test),
    "projections": rpe.plot.projections(planar, *threes_and_eights),
    "feature-importances": rpe.plot.feature_importances(auto, n_features=12),
    "ensemble-weights": rpe.plot.ensemble_weights(auto),
    "panel-sizes": panel_sizes(),
    "adapting": adapting(),
    "window-explanation": window_explanation(),
    "typicality": typicality(),
}
folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
for name, ax in pictures.items():
    ax.figure.savefig(folder / f"{name}.png", dpi=100)
