"""scikit-learn's interface, which every estimator and `Model.as_estimator` share."""
