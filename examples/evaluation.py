"""Draws the figures of docs/evaluation.md: python examples/evaluation.py docs/figures"""

import sys
from pathlib import Path

from matplotlib import pyplot
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rpe

wine = load_wine()
X, y = wine.data[:, :3], wine.target_names[wine.target]  # three measurements leave some errors to show
result = rpe.evaluate(make_pipeline(StandardScaler(), LogisticRegression()), X, y, random_state=0)

figure, panels = pyplot.subplots(1, 3, figsize=(12, 4), layout="constrained")
for plot, ax in zip((rpe.plot.roc, rpe.plot.calibration, rpe.plot.confusion), panels):
    plot(result, ax=ax)
figure.savefig(Path(sys.argv[1] if len(sys.argv) > 1 else ".") / "evaluation.png", dpi=90)
