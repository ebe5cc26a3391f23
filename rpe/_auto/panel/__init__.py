"""Fits a panel: a model of a few chosen columns, whose held-out scores allow for the choosing.

`screening` cuts the table down to a few hundred candidates, and `forward` chooses among them one at a time. `folds`
does that again in each fold, and `plan` lists the few learners that the chosen columns get.
"""
