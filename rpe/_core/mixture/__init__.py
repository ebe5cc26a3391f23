"""The self-tuning classifier's own kernels.

`ridge` fits kernel discriminants exactly, `normal_equations` fits them to many rows, and `comparison` scores by them.
`convolution` is the view of ordered columns, `attribution` explains it, and `stacking` weighs the members.
"""
