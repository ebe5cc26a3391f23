"""Cross-validation of any scikit-learn classifier, and validation of a fitted one.

`evaluate` runs these stages in order:

- `inputs` reads and checks X, y and the groups, once.
- `folds` splits the rows, and `rebalancing` evens out the training classes of folds that test only one.
- `fitting` fits a copy of the estimator in each fold, and collects its `held_out.Predictions`. `parts` finds the
  estimators inside an estimator, and `routing` passes the groups to those that take them.
  `adapting` gives rpe's classifier its batches, and adapts it to the one that is left out.
- `metrics`, `auc`, `precision` and `calibration` compute each measure with each group left out in turn, as `jackknife`
  describes. `intervals` turns how much that varies into an interval.
- `by_batch` takes the measures of each batch alone.
- `permutations` repeats the cross-validation on shuffled labels.
- `features` traces importances back to the columns of X.

`validate` takes the predictions of one fitted model, and shares the stages from there on.

`result` holds what the caller gets, with its `source`. `thresholds` and `strata` measure it further, `printing` lays it
out, and `compare` takes the difference of two results. `stored` is their pickled form, and `old` reads that of earlier
releases.
"""
