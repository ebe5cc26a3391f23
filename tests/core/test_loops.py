import os
import subprocess
import sys
from pathlib import Path

import pytest

from rpe._core.common import loops

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", [name for name in loops.AVAILABLE if name != loops.ACTIVE])
@pytest.mark.parametrize("most_cases", ["1", pytest.param("1000", marks=pytest.mark.large)])
def test_every_other_instruction_set(name, most_cases, tmp_path):
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", HERE, "-k", "not other_instruction_set"]
    environment = {"RPE_TEST_CASES": most_cases, **os.environ, "RPE_SIMD": name}
    result = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_widest_set_is_chosen_unless_one_is_forced():
    assert os.environ.get("RPE_SIMD", loops.AVAILABLE[-1]) == loops.ACTIVE


def test_an_unknown_set_is_refused(tmp_path):
    environment = os.environ | {"RPE_SIMD": "mmx"}
    result = subprocess.run(
        [sys.executable, "-c", "import rpe._core"], env=environment, cwd=tmp_path, capture_output=True
    )
    assert b"RPE_SIMD is 'mmx', but this processor runs only baseline" in result.stderr
