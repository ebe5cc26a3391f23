"""Joins a row's measures into one score, and turns that into a p-value."""

import numpy as np

from rpe._inputs.table import Data
from rpe._scoring.record import Record
from rpe._scoring.scorer import by_chunks
from rpe._uncertainty.ranks import Ranks
from rpe._uncertainty.typicality.profile import DISTANCES, N_MEASURES, Profile

#: A distance this many deviations below the usual one counts no lower, so that it cannot hide another.
NEAREST = -2.0
#: A measure of faults with a z-score of z scores STEEPNESS * (z - ONSET). So it says nothing until it is extreme, and
#: then outweighs the distances. A later onset finds more unknown classes and fewer slight faults.
ONSET, STEEPNESS = 2.4, 2.0
#: Beyond every held-out score, and beyond ORDINARY, the p-value falls as this power of the score. A higher power
#: refuses more wild rows when groups are few, and more ordinary ones too.
ORDINARY, TAIL_POWER = 3.0, 2
#: Rows are measured in chunks of about this many watched values, which stay in cache, and of 12 rows or more.
CHUNK_VALUES = 2**16


class Norms(Record):
    """The usual value and deviation of each measure among held-out rows, and then those of the distances' sum."""

    usual: np.ndarray
    deviation: np.ndarray

    def scores(self, measures: np.ndarray) -> np.ndarray:
        """The distances are summed, since an unknown class moves each a little. A fault may move one measure only."""
        z = (measures - self.usual[:-1]) / self.deviation[:-1]
        distance = (sum_distances(z) - self.usual[-1]) / self.deviation[-1]
        return np.maximum(distance, STEEPNESS * (z[:, DISTANCES.stop :].max(axis=1) - ONSET))


def sum_distances(z: np.ndarray) -> np.ndarray:
    return np.maximum(z[:, DISTANCES], NEAREST).sum(axis=1)


def p_values(ranks: Ranks, scores: np.ndarray) -> np.ndarray:
    """Ranks alone stop at 1 / (n + 1), and with few groups could not refuse even a blank row."""
    edge = max(ranks.scores[-1], ORDINARY)
    return ranks.p_values(scores) * (edge / np.maximum(scores, edge)) ** TAIL_POWER


class Typicality(Record):
    profile: Profile
    norms: Norms
    ranks: Ranks

    def prepare(self) -> None:
        self.profile.prepare()

    def p_values(self, X: Data, n_jobs: int | None) -> np.ndarray:
        """X may have gaps."""
        profile, size = self.profile, max(CHUNK_VALUES // len(self.profile.centre), 12)
        measures = by_chunks(profile.measure, X, (N_MEASURES,), size, profile.cost, n_jobs)
        return p_values(self.ranks, self.norms.scores(measures))
