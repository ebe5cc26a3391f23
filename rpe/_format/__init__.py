"""The saved form of a model: the only code that knows format versions and saved field names.

A *state* is a model as nested dicts, lists and arrays. `codec` turns records into states and back, checking every
field, with one module for each family. `container` is the file that holds a state, and `pickles` an estimator's
pickle. Whatever is read passes through `migrations` first.
"""
