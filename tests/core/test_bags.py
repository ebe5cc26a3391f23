import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rpe._training.splits import stratified_subsample


def subsample(counts, share, held=0):
    y = np.repeat(np.arange(len(counts)), counts)
    return y, stratified_subsample(y, share, held, 3)


@given(
    st.lists(st.integers(1, 40), min_size=2, max_size=4),
    st.floats(0.05, 1),
    st.sampled_from([0, 0.3, 0.99]),
    st.integers(1, 60),
)
def test_blocks_are_stratified_and_rotate(counts, share, held, n_blocks):
    y, plan = subsample(counts, share, held)
    roles = np.array([plan.bags().roles(block) for block in range(n_blocks)])
    for k, count in enumerate(counts):
        own = roles[:, y == k]
        assert ((own > 0).sum(axis=1) == plan.kept[k]).all() and abs(plan.kept[k] - share * count) <= 2
        assert ((own == 1).sum(axis=1) == plan.training[k]).all() and plan.training[k] >= 1
        assert np.ptp((own == 0).sum(axis=0)) <= 1


def test_folds_are_reshuffled_unless_fixed():
    _, plan = subsample([50, 53], 0.8)
    assert len({plan.bags().roles(block).tobytes() for block in range(100)}) == 100
    fixed = plan.as_fixed_folds()
    roles = np.array([fixed.bags().roles(block) for block in range(100)])
    assert len(np.unique(roles, axis=0)) == fixed.period == 5
    assert (roles == 0).any(axis=0).all()
