"""Cross-validation of any scikit-learn classifier.

`evaluate` runs these stages in order:

- `inputs` reads and checks X, y and the groups, once.
- `folds` splits the rows, and `rebalancing` evens out the training classes of folds that test only one.
- `fitting` fits a copy of the estimator in each fold, and collects its `held_out.Predictions`. `parts` finds the
  estimators inside an estimator, and `routing` passes the groups to those that take them.
  `adapting` gives rpe's classifier its batches, and adapts it to the one that is left out.
- `metrics`, `auc` and `precision` compute each measure as a function of the rows' weights. `intervals` sets one
  group's weights to zero at a time, to see how much the measure varies.
- `by_batch` takes the measures of each batch alone.
- `permutations` repeats the cross-validation on shuffled labels.
- `features` traces importances back to the columns of X.

`result` holds what the caller gets, and `compare` takes the difference of two results. `stored` is their pickled
form, and `old` reads that of earlier releases.
"""
