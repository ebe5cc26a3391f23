"""What a model says about itself, kept as JSON text."""

import json
from typing import Any

import numpy as np


def _plain(argument: Any) -> Any:
    """JSON's nearest form of an estimator's argument, the same in every process."""
    if isinstance(argument, np.ndarray | np.generic):
        argument = argument.tolist()
    if isinstance(argument, float) and not np.isfinite(argument):
        return str(argument)
    if argument is None or isinstance(argument, bool | int | float | str):
        return argument
    if isinstance(argument, dict):
        return {str(key): _plain(value) for key, value in argument.items()}
    if isinstance(argument, list | tuple | range):
        return list(map(_plain, argument))
    return repr(argument) if hasattr(argument, "get_params") else type(argument).__name__


def describe_fit(
    *, version: str, estimator: str, arguments: dict[str, Any], n_rows: int, oob_score: float | None
) -> str:
    facts = {"rpe_version": version, "estimator": estimator, "arguments": _plain(arguments), "n_rows": n_rows}
    return json.dumps(facts | {"oob_score": oob_score, "user": None})


def _from_numpy(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"it holds a {type(value).__name__}")
    return value.tolist()


def with_user(metadata: str, user: Any) -> str:
    try:
        return json.dumps(json.loads(metadata) | {"user": user}, default=_from_numpy, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"metadata must be JSON (dicts, lists, text, finite numbers, None), but {error}.") from error
