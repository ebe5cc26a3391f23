"""The class of every warning about the caller's data, so that code which fits many times can silence repeats."""


class DataWarning(UserWarning):
    """The data can be used, but something in it is likely to mislead."""
