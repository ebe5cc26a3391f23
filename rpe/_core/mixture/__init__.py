"""The self-tuning classifier's own kernels.

`ridge` fits kernel discriminants and `comparison` scores by them; `convolution` is the view of ordered columns;
`stacking` weighs the members.
"""
