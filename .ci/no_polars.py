"""Stands in for Polars where it cannot run, so that only the tests that use a Polars object are skipped."""

import os

import pytest

Categorical = None


def _skip_any_test() -> None:
    """Objects are also made while the tests are collected."""
    if "PYTEST_CURRENT_TEST" in os.environ:
        pytest.skip("Polars does not run on this platform")


class _Unavailable:
    def __init__(self, *arguments: object, **options: object) -> None:
        _skip_any_test()

    def __getattr__(self, name: str) -> None:
        _skip_any_test()
        raise AttributeError(name)


class DataFrame(_Unavailable):
    pass


class LazyFrame(_Unavailable):
    pass


class Series(_Unavailable):
    pass


from_pandas = from_arrow = DataFrame
