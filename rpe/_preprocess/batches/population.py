"""What a model remembers of its training rows so that it can be adapted, and the class shares that it was told of."""

import numpy as np

from rpe._scoring.record import Record, cached_property


class Summary(Record):
    """The training rows' columns, as they are where the input stage corrects for a batch."""

    columns: np.ndarray | None  # those that are described, or None for all
    mean: np.ndarray
    deviation: np.ndarray
    floors: np.ndarray  # as in `matching.Target`
    row_shares: np.ndarray  # what each class weighs in `mean`
    subject_shares: np.ndarray | None  # the fraction of the groups in each class, unless it is the same
    offsets: np.ndarray  # [class, column]: the class's mean less `mean`, in units of `deviation`
    spreads: np.ndarray  # each class's variance, over the mean variance within classes
    held_out_logits: np.ndarray  # [class, logit]: the mean over the class's held-out rows
    sizes: np.ndarray | None = None  # each class's subjects. Before format 4 there are none, and nothing is winsorised.

    def looseness(self, mix: np.ndarray) -> float:
        """The variance by chance of the mean for a mix of classes, over that of one row."""
        return 0.0 if self.sizes is None else float((mix**2 / self.sizes).sum())

    def of_mix(self, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For rows whose classes have the shares `mix`: how far their mean lies from `mean`, and their deviation."""
        offsets = self.offsets.astype(np.float64)
        offset = np.einsum("k,kj->j", mix - self.row_shares, offsets)
        within = np.maximum(1 - np.einsum("k,kj->j", self.row_shares, np.square(offsets)), 0)
        between = np.einsum("k,kj->j", mix, np.square(offsets - offset))
        return offset * self.deviation, np.sqrt(within * (mix * self.spreads).sum() + between) * self.deviation


class Population(Record):
    priors: np.ndarray  # the class shares that the scorer's probabilities assume
    summary: Summary | None  # None for windows
    class_shares: np.ndarray | None = None  # those that `adapt` was given
    intercept: np.ndarray | None = None  # the mixture's as it was fitted, once `adapt` has given it a batch's own

    @cached_property
    def logit_shift(self) -> np.ndarray | None:
        """Bayes' rule, for classes that look as they did in training and are more or less common."""
        return None if self.class_shares is None else np.log(self.class_shares) - np.log(self.priors)
