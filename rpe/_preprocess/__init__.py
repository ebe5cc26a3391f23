"""The input stage: all that happens between the caller's table and the scorer.

`stage.Stage` checks names and shape, and then runs a short sequence of steps. `step.Step` is what each provides.
"""
