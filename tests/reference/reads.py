"""Made-up sequencing counts."""

import numpy as np


def reads(seed, depths, n_taxa=300, spread=0.3):
    """Samples of one population, whatever the seed. `spread` is the deviation of the log depths around `depths`."""
    rng = np.random.default_rng(seed)
    abundances = np.geomspace(1, 10 * n_taxa, n_taxa) * rng.lognormal(0, 0.4, (len(depths), n_taxa))
    totals = depths * rng.lognormal(0, spread, len(depths))
    return rng.poisson(abundances * (totals / abundances.sum(axis=1))[:, None]).astype(float)
