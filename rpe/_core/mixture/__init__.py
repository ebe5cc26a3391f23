"""The self-tuning classifier's own kernels.

`ridge` fits kernel discriminants exactly, `normal_equations` fits them to many rows, and `comparison` scores by them.
`convolution` is a view of ordered columns, and `attribution` explains it. `ranks` and `covariance` serve other views.
`stacking` weighs the members.
"""
