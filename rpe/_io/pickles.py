"""The saved form of an estimator: its arguments, its fitted attributes and `model_`. It names no private class."""

from rpe._io.version import VERSION, check_version
from rpe._scoring.fields import Fields, State


def encode_estimator(attributes: State) -> State:
    return attributes | {"_format": VERSION}


def decode_estimator(state: State) -> State:
    check_version(version := Fields(state).integer("_format", 1))
    attributes = {name: value for name, value in state.items() if name != "_format"}
    if version == VERSION:
        return attributes
    from rpe._io.old.estimators import upgrade_estimator

    return upgrade_estimator(attributes)
