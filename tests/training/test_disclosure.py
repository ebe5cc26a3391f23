import numpy as np
import pytest

from rpe._training.disclosure import sample_size, sizes_for_weights


@pytest.mark.parametrize(("n_rows", "size"), [(99, 99), (100, 100), (104, 104), (105, 100)])
def test_a_sample_leaves_out_several_rows_or_none(n_rows, size):
    assert sample_size(n_rows, 100) == size


@pytest.mark.parametrize(
    ("odd", "weighed_as"),
    [
        ([3], [2]),
        ([6, 6], [2, 2]),
        ([7], [7]),  # it would pull the means toward itself
        ([3, 3, 3], [3, 3, 3]),  # three hide each other
        ([1, 3, 4], [2, 2, 2]),
        ([1, 3, 4, 5], [1, 3, 4, 5]),  # too many sizes to cancel
    ],
)
def test_a_subject_that_stands_out_is_weighed_as_the_usual_ones(odd, weighed_as):
    assert sizes_for_weights(np.array([2] * 5 + odd)).tolist() == [2] * 5 + weighed_as
