"""Cross-validation of any scikit-learn classifier.

`evaluate` runs the stages in order. `folds` splits the rows. `fitting` fits a copy of the estimator on each training
part, with the groups that `routing` delivers, and gathers a `held_out.HeldOut`. `metrics` and `auc` measure that under
any weighting of the rows, which `intervals` uses to leave each group out. `permutations` runs the same stages on
shuffled labels. `features` traces importances back to the input columns. `result` is what the caller gets.
"""
