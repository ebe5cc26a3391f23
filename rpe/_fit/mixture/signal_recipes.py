"""The recipes that are added where neighbouring columns are neighbours in time or wavelength."""

from functools import partial
from itertools import product

import numpy as np

from rpe._fit.mixture.situation import Recipe, Situation, fixed
from rpe._models.mixture.views.convolutions import Convolutions
from rpe._models.mixture.views.derivative import Derivative


def plan_signal_recipes(s: Situation) -> list[Recipe]:
    kernels = s.kernels("very wide Gaussian", "wide Gaussian", "Gaussian")
    narrow = int(np.clip(s.n_kept // 100, 7, 15)) | 1
    derivatives = [
        Derivative(order=order, window=window, unit_variance=unit_variance)
        for order, window, unit_variance in product((1, 2), (narrow, 3 * narrow), (False, True))
        if s.aligned and 2 * window < s.n_kept
    ]
    return [
        Recipe("convolutions", partial(Convolutions.fit, n_panels=40, differences=False), kernels),
        Recipe("convolutions with differences", partial(Convolutions.fit, n_panels=24, differences=True), kernels),
        *(fixed(view, s.kernels("wide Gaussian")) for view in derivatives),
    ]
