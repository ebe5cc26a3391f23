"""Stands in for Polars where it cannot run, so that only the tests that make a Polars object are skipped."""

import pytest


class _Unavailable:
    def __init__(self, *arguments: object, **options: object) -> None:
        pytest.skip("Polars does not run on this platform")


class DataFrame(_Unavailable):
    pass


class LazyFrame(_Unavailable):
    pass


class Series(_Unavailable):
    pass
