"""Points that stand in for the training rows in a Gaussian kernel, and of which none is a subject's own.

Each is the mean of several similar subjects of one class (microaggregation: Domingo-Ferrer and Mateo-Sanz, 2002), or
such a mean plus noise. No row is in two means, and two means have the same subjects or none of a class in common. So no
sum or difference of the means leaves one subject alone.
"""

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._training.disclosure import LEAST_SUBJECTS, sizes_for_weights, stand_out
from rpe._training.low_rank import refine_components, rough_components, shared_components

#: The subjects in a mean. Of independent rows, such a mean correlates 0.45 with each. More hide them better, and leave
#: fewer landmarks.
BLENDED = 5
#: Noisy copies bring the landmarks up to this many for each row, and to at most MOST_LANDMARKS. More follow the kernel
#: more closely, and cost in the fit, the file and scoring.
LANDMARKS_PER_ROW, MOST_LANDMARKS = 4, 1800
#: The copies stop at this many values for each row, or LEAST_VALUES. In a wide view, the linear term does their work.
VALUES_PER_ROW, LEAST_VALUES = 64, 2**15
#: But hundreds of rows can show a curved boundary in a wide view whose rows vary along few axes, which hold FEW_AXES
#: of the scatter. There the copies go on to a value for each row and every ROWS_PER_VALUE rows.
FEW_AXES, ROWS_PER_VALUE = 0.6, 3
#: The noise lies along at most this many axes. In a wider view they are also at most a quarter as many as the subjects,
#: so that they cannot span them.
MOST_AXES = 32
#: Enough points to tell the ratio of two similar functions' spreads to a few percent.
N_STRANGERS = 96


def _teams(distances: np.ndarray) -> list[np.ndarray]:
    """Splits subjects into teams of BLENDED neighbours, from the outside in. The last takes the remainder."""
    teams, free = [], np.ones(len(distances), bool)
    for seed in np.argsort(-distances.sum(axis=1), kind="stable"):
        if free[seed]:
            team = np.flatnonzero(free)
            if len(team) >= 2 * BLENDED:
                team = team[np.argsort(distances[seed, team], kind="stable")[:BLENDED]]
            teams.append(team)
            free[team] = False
    return teams


def _match(subjects: list[np.ndarray], distances: np.ndarray) -> np.ndarray:
    """[blend, subject]: each row of the subject that has fewest, with the nearest unused row of every other subject."""
    seeds = min(subjects, key=len)
    blends = np.empty((len(seeds), len(subjects)), np.int64)
    for place, rows in enumerate(subjects):
        apart = distances[np.ix_(seeds, rows)]
        for number, to_seed in enumerate(apart):
            nearest = to_seed.argmin()
            blends[number, place], apart[:, nearest] = rows[nearest], np.inf
    return blends


def choose_blends(distances: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """The rows of each mean, given the squared distances between all rows."""
    blends: list[np.ndarray] = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        rows = rows[np.argsort(groups[rows], kind="stable")]
        subjects = np.split(rows, np.flatnonzero(np.diff(groups[rows])) + 1)
        if len(subjects) < LEAST_SUBJECTS:  # they cannot be hidden, but their rows still can
            subjects = list(rows[:, None])
        firsts, sizes = np.array([(own[0], len(own)) for own in subjects]).T
        teams = _teams(distances[np.ix_(firsts, firsts)])
        # The class mean less the landmarks would be the subject that stands out, unless others are left with it.
        if (is_odd := stand_out(sizes)).any() and len(teams) > 1:
            teams.pop(int(np.argmin([is_odd[team].any() for team in teams])))
        elif is_odd.any() and not np.ptp(sizes_for_weights(sizes)):
            blends, teams = [*blends, rows], []
        for team in teams:
            alone = len(subjects) == len(rows)
            blends += [firsts[team]] if alone else list(_match([subjects[i] for i in team], distances))
    return blends


def _weights(rows: np.ndarray, blends: list[np.ndarray]) -> list[np.ndarray]:
    """Of centred rows in their blends. A long row weighs less, or it would be the mean."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-100
    return [np.minimum(sorted(own)[len(own) // 2] / own, 1) for own in map(lengths.take, blends)]


def draw_landmarks(rows: np.ndarray, blends: list[np.ndarray], groups: np.ndarray, seed: int) -> np.ndarray:
    """The means of centred rows, and then copies of them with Gaussian noise like the rows' differences from them."""
    (n, width), weights = rows.shape, _weights(rows, blends)
    means = np.array([np.einsum("i,ij->j", own / own.sum(), rows[blend]) for own, blend in zip(weights, blends)])
    usual, most = (
        min(LANDMARKS_PER_ROW * n, MOST_LANDMARKS, max(per_row * n, LEAST_VALUES) // width) - len(means)
        for per_row in (VALUES_PER_ROW, max(VALUES_PER_ROW, n // ROWS_PER_VALUE))
    )
    if most <= 0:
        return means
    blended = np.concatenate(blends)
    scatter = np.concatenate(weights)[:, None] * (rows[blended] - means.repeat(list(map(len, blends)), axis=0))
    rank = min(width, n // 4) if width <= MOST_AXES else min(MOST_AXES, len(np.unique(groups)) // 4)
    components = refine_components(scatter, rough_components(scatter, max(1, rank)))
    axes, squares = shared_components(scatter, components, groups[blended])
    n_copies = most if squares.sum() > FEW_AXES * np.einsum("ij,ij->", scatter, scatter) else usual
    if n_copies <= 0:
        return means
    draws = np.random.default_rng(seed).standard_normal((n_copies, len(axes))) * np.sqrt(squares / len(scatter))
    return np.concatenate([means, np.resize(means, (n_copies, width)) + matmul(draws, axes)])


def draw_strangers(row_weights: np.ndarray, blends: list[np.ndarray], seed: int) -> np.ndarray:
    """weights[stranger, row] that make points like new rows: as spread as the training rows, but close to none.

    Each is the mean of a blend, plus a random sum of rows' differences from their means. Half of its variance comes
    from that blend's rows, which keep it near the data, and half from all. Blends of light rows get fewer strangers.
    """
    n_rows, edges = len(row_weights), np.cumsum([0, *(row_weights[blend].mean() for blend in blends)])
    draws = np.random.default_rng(seed).standard_normal((N_STRANGERS, n_rows))
    homes = np.searchsorted(edges[1:], np.arange(N_STRANGERS) * edges[-1] / N_STRANGERS, side="right")
    weights = np.zeros_like(draws)
    for number, blend in enumerate(blends):
        own, at_home = draws[:, blend], (homes == number)[:, None] / len(blend)
        weights[:, blend] = at_home + (own - own.mean(axis=1, keepdims=True)) * np.sqrt((at_home + 1 / n_rows) / 2)
    return weights
