"""The saved form of an estimator: its arguments, its fitted attributes and `model_`. It names no private class."""

from rpe._format import migrations
from rpe._format.fields import State
from rpe._models.mixture.format1 import Summary


def encode_estimator(attributes: State) -> State:
    state = attributes | {"_format": migrations.VERSION}
    if (summary := attributes.get("_summary_")) is not None:
        state["_summary_"] = summary.part_weights, summary.deviations, summary.counts
    return state


def decode_estimator(state: State) -> State:
    attributes = migrations.upgrade_estimator(state)
    del attributes["_format"]
    if "_summary_" in attributes:
        part_weights, deviations, counts = attributes["_summary_"]
        attributes["_summary_"] = Summary(part_weights=part_weights, deviations=deviations, counts=counts)
    return attributes
