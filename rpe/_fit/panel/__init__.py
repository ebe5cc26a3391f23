"""Fits a panel: a model of a few chosen columns, whose held-out scores allow for the choosing.

`screening` cuts the table down to a few hundred candidates, and `forward` chooses among them one at a time. `fit`
does that for all the rows and again in each fold, and fits the few `members` to the chosen columns.
"""
