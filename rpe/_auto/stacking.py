"""Weighs members by their scores on rows that they did not see (stacked generalisation: Wolpert, 1992).

Non-negative least squares on a hundred rows trusts the luckiest member too much. So the weights are the mean of many
such fits, each to a random few of the members, with the groups reweighted at random. Only the members with the
lowest held-out error take part, so that a clear winner is not diluted by poor ones.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rpe._core.common.algebra import row_dots
from rpe._core.mixture.stacking import summed_weights
from rpe._training.data import Training
from rpe._training.splits import edges

#: The fits that are averaged. More make the weights steadier, and cost time in proportion.
N_FITS = 60
#: The candidates are the MOST_CANDIDATES members with the lowest held-out loss. Each fit gets 1 / N_PORTIONS of that
#: many, or one for every ROWS_PER_MEMBER rows if that is more. Smaller sets spread the weight more evenly, which guards
#: against luck but helps mediocre members too.
MOST_CANDIDATES, N_PORTIONS, ROWS_PER_MEMBER = 12, 4, 33
#: A candidate is dropped if its loss is over RIVALRY times the lowest, plus SLACK times the loss of guessing. In a
#: small study a lone good member is in one fit of N_PORTIONS, and would otherwise be outweighed.
RIVALRY, SLACK = 2.0, 0.1
#: A member's scores are rescaled to match the class indicators. That is damped where their sum of squares is below
#: FAINT of the indicators', or FAINT_IF_FEW / rows ** 2 of it. Lower floors would use fainter signal, but would let a
#: new row, whose scores may vary far more, get a wild probability.
FAINT, FAINT_IF_FEW = 2e-4, 2.0
#: The chi-squared statistic that the best member reaches on pure noise. Near it, preferring any member would only
#: flatter the held-out scores, so the weights move toward equal ones. More is safer on noise, and blunts weak signal.
LUCK = 6.0
#: Equal weights keep every member in the file, which is not worth it for less doubt than this.
LEAST_DOUBT = 0.3
#: A member with less than this fraction of the weight is dropped. More gives a smaller, faster and less varied model.
LEAST_WEIGHT = 0.025
#: A favoured member gets this fraction of the weight if none is better, and half as much if the best is better by a
#: chi-squared statistic of CLEAR_LEAD. More of either trusts experience over this study's held-out scores.
FAVOUR, CLEAR_LEAD = 0.9, 15.0
#: The most rows times classes that weights are fitted to, unless that is fewer than LEAST_ROWS rows. More cost time,
#: and hardly move so few weights.
MOST_VALUES, LEAST_ROWS = 20_000, 400


class Stack(NamedTuple):
    """Scores are intercept + the sum over members m of factors[m] * the scores of m's variant choices[m]."""

    choices: list[int]
    weights: np.ndarray  # comparable between members: each applies to scores stretched to be probabilities
    factors: np.ndarray
    intercept: np.ndarray

    def apply(self, families: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
        scores = np.tile(self.intercept, (len(rows), 1))
        for m in np.flatnonzero(self.factors):
            scores += self.factors[m] * families[m][self.choices[m], rows]
        return scores


class Lines(NamedTuple):
    """For each variant, the least squares fit of the class indicators by slope * (scores - centre)."""

    centres: np.ndarray
    slopes: np.ndarray
    sizes: np.ndarray  # the root of the scores' sum of squares
    losses: np.ndarray


def _fit_lines(scores: np.ndarray, target: np.ndarray, weights: np.ndarray, guessing_loss: float) -> Lines:
    """For scores[variant, row, class] and a target whose weighted mean is zero."""
    scores = scores.astype(np.float64)
    centres = np.einsum("vik,i->vk", scores, weights) / weights.sum()
    scores -= centres[:, None]
    scores *= np.sqrt(weights)[:, None]
    flat = scores.reshape(len(scores), -1)
    along = np.maximum(np.einsum("vj,j->v", flat, (target * np.sqrt(weights)[:, None]).ravel()), 0)
    squares = np.einsum("vj,vj->v", flat, flat)
    floored = squares + max(FAINT, FAINT_IF_FEW / weights.sum() ** 2) * guessing_loss + 1e-100
    slopes = along / floored
    return Lines(
        centres, slopes, np.sqrt(floored), np.maximum(guessing_loss - slopes * (2 * along - slopes * squares), 0)
    )


def _best_variants(
    families: list[np.ndarray], rows: np.ndarray, target: np.ndarray, weights: np.ndarray, guessing_loss: float
) -> tuple[list[int], Lines]:
    """Each member's variant of least loss, and its line. Small families are fitted together, to save calls."""
    step = max(1, MOST_VALUES // target.size)
    together = (
        np.concatenate([each[:, rows] for each in families[i : i + step]]) for i in range(0, len(families), step)
    )
    lines = Lines(*map(np.concatenate, zip(*(_fit_lines(each, target, weights, guessing_loss) for each in together))))
    starts = edges(np.array([len(family) for family in families]))
    choices = [int(lines.losses[first:last].argmin()) for first, last in pairwise(starts)]
    return choices, Lines(*(field[starts[:-1] + choices] for field in lines))


def _doubt(loss: float, guessing_loss: float, weights: np.ndarray, n_classes: int) -> float:
    """From 1, where luck would do as well, toward 0. It falls as the square of a chi-squared statistic."""
    statistic = weights.sum() * (n_classes - 1) * (guessing_loss - loss) / (loss + 1e-100)
    return (LUCK / max(statistic, LUCK)) ** 2


def _candidates(losses: np.ndarray, guessing_loss: float) -> np.ndarray:
    best = np.sort(np.argsort(losses, kind="stable")[:MOST_CANDIDATES])
    return best[losses[best] <= RIVALRY * losses.min() + SLACK * guessing_loss]


def _mean_weights(
    scores: np.ndarray, target: np.ndarray, weights: np.ndarray, groups: np.ndarray, seed: int
) -> np.ndarray:
    """For scores[member, row, class]."""
    rng, m = np.random.default_rng(seed), len(scores)
    size = min(m, max(MOST_CANDIDATES // N_PORTIONS, round(weights.sum() / ROWS_PER_MEMBER)))
    # N_PORTIONS fits share out one shuffle, so that every member has as many chances.
    shuffles = rng.permuted(np.tile(np.arange(m, dtype=np.int64), (N_FITS // N_PORTIONS, 1)), axis=1)
    chosen = shuffles[:, np.arange(N_PORTIONS * size) % m].reshape(N_FITS, size)
    group_of = np.unique(groups, return_inverse=True)[1]
    total = summed_weights(
        scores=scores.reshape(m, -1),
        target=target.ravel(),
        chosen=np.ascontiguousarray(chosen),
        row_weights=rng.exponential(size=(N_FITS, group_of.max() + 1)).take(group_of, axis=1) * weights,
        ridge=1e-6,  # so that two equal members can be solved for
    )
    return total / N_FITS * _pruning(total)


def _pruning(weights: np.ndarray) -> np.ndarray:
    """The factors that drop the lightest members, and share their weight among the rest."""
    kept = weights >= LEAST_WEIGHT * weights.sum()
    return kept * (weights.sum() / (weights[kept].sum() + 1e-300))


def _favour(loss: float, least_loss: float, weights: np.ndarray, n_classes: int) -> float:
    """The fraction of the weight that a favoured member is given outright."""
    statistic = weights.sum() * (n_classes - 1) * (loss - least_loss) / (least_loss + 1e-100)
    favour = FAVOUR / (1 + min(statistic / CLEAR_LEAD, 1e3) ** 4)
    return favour if favour >= LEAST_WEIGHT else 0.0


def fit_stack(
    families: list[np.ndarray], data: Training, rows: np.ndarray, seed: int, favourite: int | None = None
) -> Stack:
    """From the shuffled `rows` of each member's held-out scores[variant, row, class]."""
    rows = rows[: max(MOST_VALUES // data.n_classes, LEAST_ROWS)]
    weights, Y = data.positive_weights(rows), np.eye(data.n_classes)[data.y[rows]]
    # A fold that lacks some of a class would expect less of it, in just the rows that are then held out.
    weights *= (np.maximum(data.priors, 1e-12) / np.maximum(np.average(Y, axis=0, weights=weights), 1e-300))[
        data.y[rows]
    ]
    priors = np.average(Y, axis=0, weights=weights)
    if not families:
        return Stack([], np.zeros(0), np.zeros(0), priors)
    target = data.targets(rows)
    target -= np.average(target, axis=0, weights=weights)
    guessing_loss = float(np.einsum("ik,ik,i->", target, target, weights))
    choices, (centres, slopes, sizes, losses) = _best_variants(families, rows, target, weights, guessing_loss)
    candidates, found = _candidates(losses, guessing_loss), np.zeros(len(families))
    stretched = np.array([slopes[m] * (families[m][choices[m], rows] - centres[m]) for m in candidates])
    found[candidates] = _mean_weights(stretched, target, weights, data.group_of[rows], seed)
    factors, gain = found * slopes, guessing_loss - losses.min()
    if (doubt := _doubt(losses.min(), guessing_loss, weights, data.n_classes)) > LEAST_DOUBT:
        share = doubt * (gain > 0) / len(families)
        found, factors = (1 - doubt) * found + share, (1 - doubt) * factors + share * np.sqrt(gain) / sizes
    if favourite is not None and slopes[favourite] > 0:
        favour = _favour(losses[favourite], losses.min(), weights, data.n_classes)
        outright = favour * (np.arange(len(families)) == favourite)
        found, factors = (1 - favour) * found + outright, (1 - favour) * factors + outright * slopes
        if favour:
            found, factors = _pruning(found) * np.array([found, factors])
    return Stack(choices, found, factors, priors - (factors[:, None] * centres).sum(axis=0))


def rank_members(families: list[np.ndarray], data: Training) -> list[tuple[int, np.ndarray]]:
    """Each member's number and the held-out losses of its variants, the most useful member first.

    The next is always the one whose stretched scores, averaged with those before it, have the least held-out loss. So
    a member that differs from those before it can pass a better one that does not.
    """
    weights, target = data.positive_weights(), data.targets()
    guessing_loss, roots = float(np.einsum("ik,ik,i->", target, target, weights)), np.sqrt(weights)[:, None]
    losses, errors = [], np.empty((len(families), target.size))
    for family, error in zip(families, errors):
        lines = _fit_lines(family, target, weights, guessing_loss)
        losses.append(lines.losses)
        best = lines.losses.argmin()
        error[:] = (roots * (lines.slopes[best] * (family[best] - lines.centres[best]) - target)).ravel()
    products, ranking = row_dots(errors, errors), []
    added_loss = products.diagonal().copy()
    for _ in families:
        ranking.append(member := int(added_loss.argmin()))
        added_loss += 2 * products[member]
        added_loss[member] = np.inf
    return [(member, losses[member]) for member in ranking]


def fold_scores(
    families: list[np.ndarray],
    data: Training,
    order: np.ndarray,
    held: np.ndarray,
    seed: int,
    favourite: int | None = None,
) -> np.ndarray:
    """The scores of the rows in the mask `held`, under a stack that was chosen and weighted without them."""
    if held.all():
        return np.full((len(held), data.n_classes), 1 / data.n_classes)
    return fit_stack(families, data, order[~held[order]], seed, favourite).apply(families, np.flatnonzero(held))
