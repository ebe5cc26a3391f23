"""The format that this release writes."""

VERSION = 4


def check_version(version: int) -> None:
    if version > VERSION:
        raise ValueError(f"The model is in format {version}, newer than this rpe reads ({VERSION}). Upgrade rpe.")
