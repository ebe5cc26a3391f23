"""Brings the states of earlier formats up to the current one, a version at a time."""

from collections.abc import Callable

from rpe._format.fields import Fields, State

VERSION = 1

#: steps[v] turns a state of format v into one of format v + 1. It must leave its argument as it is.
Steps = dict[int, Callable[[State], State]]

MODEL_STEPS: Steps = {}
ESTIMATOR_STEPS: Steps = {}


def check_version(version: int) -> None:
    if version > VERSION:
        raise ValueError(f"The model is in format {version}, newer than this rpe reads ({VERSION}). Upgrade rpe.")


def _upgrade(state: State, version_field: str, steps: Steps) -> State:
    version = Fields(state).integer(version_field, 1)
    check_version(version)
    for each in range(version, VERSION):
        state = steps[each](state)
    return state | {version_field: VERSION}


def upgrade_model(state: State) -> State:
    return _upgrade(state, "version", MODEL_STEPS)


def upgrade_estimator(state: State) -> State:
    return _upgrade(state, "_format", ESTIMATOR_STEPS)
