"""The one reader of X and of labels, for the estimators and `rpe.Model` alike. NumPy only.

`table` and `windows` read X, and `labels` reads y. Under them, `containers` gets arrays out of frames, rows and
columns, `names` compares column names, and `cells` decides what one value is: a number, missing, or neither.
`aligning` and `shares` read the arguments of `Model.align` and `Model.adapt`. `index` notices labels that are in
another order than the rows, and every warning goes through `warning`.
"""
