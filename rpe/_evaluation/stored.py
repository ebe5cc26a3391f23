"""The pickled form of results: a dict of their fields and a format number. It names no private module."""

from typing import Any

State = dict[str, Any]

FORMAT = 4


class Stored:
    """A frozen dataclass that users may pickle. It sets ``__module__ = "rpe"``, and `rpe` finds it by name."""

    def __getstate__(self) -> State:
        return vars(self) | {"_format": FORMAT}

    def __setstate__(self, state: State) -> None:
        fields = dict(state)
        if (version := fields.pop("_format", FORMAT)) != FORMAT:  # releases before format 4 wrote no number
            raise ValueError(
                f"This {type(self).__name__} has format {version}, and this rpe reads up to {FORMAT}. Upgrade rpe."
            )
        vars(self).update(fields)
