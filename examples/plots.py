"""Draws most pictures of the manual, from scikit-learn's data and made-up spectra: python examples/plots.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split

import rpe

data = load_breast_cancer(as_frame=True)
X, X_test, y, y_test = train_test_split(data.data, data.target_names[data.target], train_size=200, random_state=0)
ensemble = rpe.RPEnsembleClassifier(n_components=2, standardize=True, random_state=0).fit(X, y)
auto = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X, y)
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
    "explanation": rpe.plot.explanation(auto.explain(X_test), 0, classes=auto.classes_),
    "explanation-ordered": rpe.plot.explanation(moisture.explain(spectra[100:]), 1, classes=moisture.classes_),
    "held-out-scores": rpe.plot.held_out_scores(auto),
    "vote-shares": rpe.plot.vote_shares(ensemble),
    "error-by-members": rpe.plot.error_by_members(ensemble, X_test, y_test),
    "projections": rpe.plot.projections(planar, *threes_and_eights),
    "feature-importances": rpe.plot.feature_importances(auto, n_features=12),
    "ensemble-weights": rpe.plot.ensemble_weights(auto),
}
folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
for name, ax in pictures.items():
    ax.figure.savefig(folder / f"{name}.png", dpi=100)
