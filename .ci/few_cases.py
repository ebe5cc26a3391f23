"""Runs at most $RPE_TEST_CASES cases of each parametrised test. .ci/platform installs this as a conftest.py.

The limit is in the environment so that it also reaches the tests that start pytest again.
"""

import os
import zlib
from collections import defaultdict

import pytest


@pytest.hookimpl(trylast=True)  # after -k and -m have had their say
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if "RPE_TEST_CASES" not in os.environ:
        return
    limit = int(os.environ["RPE_TEST_CASES"])
    cases_of = defaultdict(list)
    for item in items:
        cases_of[item.nodeid.partition("[")[0]].append(item)
    dropped = set()
    for cases in cases_of.values():
        # Ordered by a checksum, so that every run keeps the same cases but not every test keeps the same estimator.
        cases.sort(key=lambda item: zlib.crc32(item.nodeid.encode()))
        dropped.update(cases[limit:])
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]
