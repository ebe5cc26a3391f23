"""Whether new rows, taken together, come from the training rows' population.

`measures` turns rows into bounded numbers, and `sample` sums those up by subject. The model keeps the training rows'
summary, and `model` tests the new rows' against it. Both are samples, so the noise of both enters the test.
"""
