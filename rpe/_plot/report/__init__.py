"""`Evaluation.save_report`: one HTML page for a reader who has no Python.

`write` reads the arguments and joins the `sections`. Those take their sentences from `wording` and their figures from
`pictures`. All text passes through `html`, which escapes it.
"""
