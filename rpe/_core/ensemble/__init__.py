"""The random projection ensemble.

A *block* is one of the B1 searches, a *candidate* one of its B2 projections, and a *member* the classifier that it
keeps. The steps of the method, by file: `bags` picks a block's rows; `sampling` draws projections (and `span` lifts
them when p > n); `common.projection` applies them; `discriminant` and `knn` are the base classifiers; `search` keeps
the best candidate of each block; `members` fits it; `voting` scores.
"""
