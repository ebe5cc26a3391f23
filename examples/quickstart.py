"""Fits the self-tuning classifier on real and simulated data, and prints its test error beside a random forest's."""

import time

from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import rpe

N_TRAIN = 200
PROBLEMS = {
    "breast cancer": load_breast_cancer(return_X_y=True),
    "digits": load_digits(return_X_y=True),
    "Laplace simulation": rpe.datasets.make_laplace(2000, random_state=0),
}

print(f"Test error and fitting time, with {N_TRAIN} training rows")
print(f"{'':20}{'rpe':>19}{'random forest':>19}")
for name, (X, y) in PROBLEMS.items():
    X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=N_TRAIN, stratify=y, random_state=0)
    print(f"{name:20}", end="")
    for classifier in (rpe.AutoRPEnsembleClassifier(), RandomForestClassifier(500)):
        start = time.perf_counter()
        classifier.set_params(random_state=0).fit(X_train, y_train)
        seconds = time.perf_counter() - start
        print(f"{1 - classifier.score(X_test, y_test):9.1%} in {seconds:4.2f} s", end="")
    print()
