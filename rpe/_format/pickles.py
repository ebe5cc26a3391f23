"""The saved form of an estimator: its arguments, its fitted attributes and `model_`. It names no private class."""

from rpe._format import migrations
from rpe._format.fields import State


def encode_estimator(attributes: State) -> State:
    return attributes | {"_format": migrations.VERSION}


def decode_estimator(state: State) -> State:
    attributes = migrations.upgrade_estimator(state)
    del attributes["_format"]
    return attributes
