"""Compiled kernels. They trust their arrays: the fits and `rpe._io.codec` check them first.

There is one package for each family of classifier, and `common` for what they share. Sixteen candidates, members
or rows form a *pack* and lie side by side in the last axis of an array, one per *lane*, so the same vector loops
(``simd/``) serve both fitting and scoring, for one row or many.

Each ``def`` driver releases the GIL and owns its ``prange``. What it calls is serial and
``noexcept nogil``. Random numbers are keyed by (seed, block, candidate), and sums over members are
taken in a fixed order or in integers, so no result depends on threads or workers.
"""

try:
    from rpe._core.common import loops as loops
except ImportError as error:
    raise ImportError(
        f"rpe's compiled extensions did not load from {__path__[0]} ({error}). If this is a source checkout, "
        "build it in place with `pip install -e .`, or start Python in another folder to use an installed rpe."
    ) from error
