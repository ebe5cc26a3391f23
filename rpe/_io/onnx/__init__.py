"""Writes a model as an ONNX graph of standard operators. Only `Model.to_onnx` imports it.

`model` follows `Contents.scores`. It looks up each step, view and part in `steps.STEPS`, `views.VIEWS` and
`parts.PARTS`. An entry is the function that exports it, or the text that says why there is none. `graph` turns
arithmetic into nodes.
"""
