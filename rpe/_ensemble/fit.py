"""Fits one random projection ensemble: plans its blocks, runs them, and chooses alpha."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rpe._core.common.loops import PACK
from rpe._ensemble.alpha import best_weights
from rpe._ensemble.blocks import Blocks, FittedBlocks
from rpe._ensemble.foreign import ForeignBlocks
from rpe._ensemble.model import Ensemble
from rpe._ensemble.refinement import refine
from rpe._ensemble.settings import Settings
from rpe._ensemble.span import find_span, span_pays
from rpe._inputs.containers import is_sparse
from rpe._limits import require_memory
from rpe._parallel import join, new_flags
from rpe._scoring.packs import count_packs
from rpe._scoring.scaling import Scaling
from rpe._scoring.scorer import softmax
from rpe._training.calibration import allowance_for_few, fit_weights
from rpe._training.data import Training
from rpe._training.runner import Runner
from rpe._training.splits import Subsample, plan_subsample

DEFAULT_KS = range(1, 26, 2)


class FittedEnsemble(NamedTuple):
    ensemble: Ensemble
    errors: np.ndarray  # each member's estimated error rate
    out_of_bag: np.ndarray | None  # vote shares, NaN for a row that no block left out
    counted: np.ndarray | None  # the same for the votes that the error estimates counted


def _neighbor_counts(settings: Settings, subsample: Subsample) -> np.ndarray:
    most = max(1, int(subsample.training.sum()) - (settings.error_estimate == "loo"))
    ks = sorted({k for k in settings.ks or DEFAULT_KS if k <= most})
    if not ks and settings.base.uses_neighbors:
        raise ValueError(
            f"n_neighbors is at least {min(settings.ks or ())}, but a block has only {most} rows to offer."
        )
    return np.array(ks or [1], np.int32)


def _check_memory(blocks: Blocks, n_threads: int) -> None:
    sizes, base, n = blocks.sizes, blocks.settings.base, len(blocks.y)
    d, p, K = sizes.d, sizes.n_dense, sizes.n_classes
    member = 4 * d * p + 24 * d + 20 + base.member_bytes(sizes)
    scratch = 8 * PACK * (d * (n + p) + (d + 3) * d * base.n_covariances(K)) + 16 * n * K
    advice = "Lower n_estimators or n_components" + (", or use projection='axis'." if p else ".")
    require_memory(count_packs(blocks.settings.n_blocks) * PACK * member + n_threads * scratch, advice)


def _scaling(data: Training, settings: Settings) -> Scaling:
    scaling = data.scaling(settings.standardize)
    if settings.base.compiled:
        return scaling
    # Another library's classifier may depend on units and origin, so it gets the caller's, or true z-scores.
    return Scaling(data.columns.mean, scaling.scale) if settings.standardize else Scaling.identity(data.X.shape[1])


def plan_blocks(data: Training, settings: Settings, seed: int, runner: Runner) -> Blocks:
    (n, p), axis, compiled = data.X.shape, settings.projection == "axis", settings.base.compiled
    held = settings.validation_fraction if settings.error_estimate == "split" else 0
    subsample = plan_subsample(
        data,
        share=settings.subsample,
        validation_fraction=held,
        fixed_folds=bool(settings.n_refinements or settings.screening),
        n_blocks=settings.n_blocks,
        seed=seed,
    )
    scaling = _scaling(data, settings)
    empirical = isinstance(settings.alpha, str) and settings.alpha == "empirical"
    blocks = (Blocks if compiled else ForeignBlocks)(
        settings=settings,
        X=data.X,
        y=data.y,
        class_weights=data.class_weights,
        scaling=scaling,
        subsample=subsample,
        ks=_neighbor_counts(settings, subsample),
        # LDA and QDA also test their own conditioning, block by block.
        use_float64=data.needs_float64(scaling),
        count_votes=empirical or not subsample.leaves_rows_out,
        seed=seed,
        cumulative=settings.screening.cumulative(data, subsample, settings.n_blocks) if settings.screening else None,
        by_column=data.X.tocsc() if axis and is_sparse(data.X) else None,
    )
    _check_memory(blocks, runner.n_threads)
    if compiled and not axis and span_pays(n, p, settings.d, settings.n_blocks, settings.n_candidates):
        return replace(blocks, span=find_span(data.X, scaling, runner.n_threads))
    return blocks


def _shares(votes: list[Any]) -> np.ndarray | None:
    if votes[0] is None or not (total := np.sum(votes, axis=0)).any():
        return None
    with np.errstate(invalid="ignore"):
        return total / total.sum(axis=1, keepdims=True)


def voted_rows(shares: np.ndarray | None, data: Training) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shares, labels and weights of the rows that received votes."""
    if shares is None:
        shares = np.full((len(data.y), data.n_classes), np.nan)
    voted = ~np.isnan(shares[:, 0])
    return shares[voted], data.y[voted], data.row_weights(voted)


def _with_every_row(shares: np.ndarray | None, data: Training) -> np.ndarray:
    """A row that received no votes gets the mean ones. To leave it out would make a tiny class seem rarer still."""
    voted = voted_rows(shares, data)[0]
    if shares is None or not len(voted):
        return np.full((len(data.y), data.n_classes), 1 / data.n_classes)
    return np.where(np.isnan(shares), voted.mean(axis=0), shares)


def _choose_alpha(
    data: Training, wanted: Any, out_of_bag: np.ndarray | None, counted: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """Alpha and the sharpness. `wanted` is the estimator's argument: a word, or alpha itself."""
    alpha = None if isinstance(wanted, str) else wanted
    if alpha is None and (wanted == "empirical" or out_of_bag is None):
        alpha = best_weights(*voted_rows(counted, data))
    shares, row_weights = _with_every_row(counted if out_of_bag is None else out_of_bag, data), data.row_weights()
    weights = fit_weights(shares, np.eye(data.n_classes)[data.y], row_weights, alpha)
    if data.groups is not None:  # scaling the weights down would move toward equal probabilities, and not the priors
        trust, log_priors = allowance_for_few(data.evidence.sum(), data.n_classes), np.log(data.priors + 1e-300)
        targets = softmax(trust * weights * shares + (1 - trust) * log_priors)
        weights = fit_weights(shares, targets, row_weights, alpha, trust)
    return weights / weights.sum() if alpha is None else alpha, float(weights.sum())


def fit_votes(data: Training, settings: Settings, seed: int, runner: Runner) -> FittedEnsemble:
    """An ensemble that is good for its vote shares alone: every class has the same alpha."""
    blocks = plan_blocks(data, settings, seed, runner)
    if isinstance(blocks, ForeignBlocks):
        blocks.check_base(new_flags())
    with runner.progress(settings.n_blocks * (1 + settings.n_refinements), "block") as runner:
        blocks = refine(blocks, runner)
        parts: list[FittedBlocks] = runner.map(blocks.fit, settings.n_blocks, PACK, settings.base.compiled)
    out_of_bag, counted = _shares([part.out_of_bag for part in parts]), _shares([part.counted for part in parts])
    if counted is not None and settings.error_estimate == "loo":
        counted[data.group_counts[data.y] == 1] = np.nan  # no fit without such a row can vote for its class
    ensemble = Ensemble(
        n_features=data.X.shape[1],
        n_classes=data.n_classes,
        projections=parts[0].projections.followed_by([part.projections for part in parts[1:]]),
        members=parts[0].members.followed_by([part.members for part in parts[1:]]),
        n_members=settings.n_blocks,
        soft=settings.soft,
        alpha=np.full(data.n_classes, 1 / data.n_classes),
        sharpness=1.0,
    )
    subsample = blocks.subsample
    judged = subsample.kept - subsample.training if settings.error_estimate == "split" else subsample.kept
    errors = join([part.errors for part in parts]) / max((judged * data.class_weights).sum(), 1e-300)
    return FittedEnsemble(ensemble, errors, out_of_bag, counted)


def fit_ensemble(data: Training, settings: Settings, seed: int, runner: Runner) -> FittedEnsemble:
    fitted = fit_votes(data, settings, seed, runner)
    alpha, sharpness = _choose_alpha(data, settings.alpha, fitted.out_of_bag, fitted.counted)
    mean = data.columns.mean[fitted.ensemble.projections.columns(data.X.shape[1])]
    return fitted._replace(ensemble=replace(fitted.ensemble, alpha=alpha, sharpness=sharpness, mean=mean))
