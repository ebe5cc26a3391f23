"""scikit-learn's interface around a fitted model, which the estimators and `Model.as_estimator` share."""
