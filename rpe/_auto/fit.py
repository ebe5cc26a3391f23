"""One whole fit of the self-tuning classifier, in the order of docs/method.md."""

import numpy as np

from rpe._auto.batches import on_one_level, score_other_batches
from rpe._auto.calibration import calibrate
from rpe._auto.mixture import fit_mixture
from rpe._auto.panel.choice import Chooser
from rpe._auto.panel.folds import check_panel, narrowed, typicality_of_panel
from rpe._auto.settings import AutoSettings
from rpe._fitted import Fitted, HeldOut
from rpe._preprocess.batches.fit_population import fit_population
from rpe._preprocess.fit import through_stage
from rpe._scoring.scorer import softmax
from rpe._training.data import Training
from rpe._training.runner import Runner
from rpe._uncertainty.drift.fit import fit_baseline
from rpe._uncertainty.guard import fit_guard
from rpe._uncertainty.sets import fit_sets
from rpe._uncertainty.typicality.fit import fit_typicality

#: The rows whose explanations tell the filler which features matter. It needs only sums over many features.
FEW_PROBES = 24


def fit_auto(study: Training, settings: AutoSettings, runner: Runner) -> Fitted:
    seed, n_threads = settings.seed, runner.n_threads

    # 1. A panel is chosen from all the rows, and judged by choosing again in each fold.
    columns = checked = None
    if settings.panel_size is not None:
        chooser = Chooser(study, settings.panel_size, seed)
        checked = check_panel(study, chooser, settings, runner)
        columns = chooser.choose(np.arange(len(study.y)))
        study, runner = narrowed(study, columns), runner.quiet

    # 2. The input stage takes proportions, corrects batches and fills gaps.
    staged = through_stage(study, settings.stage, n_threads)
    data = staged.data

    # 3. Members are fitted to each view, and weighted by their held-out scores.
    mixture, report, scores, rows = fit_mixture(data, settings, runner)
    if checked is not None:  # the chosen columns flatter whatever this fit held out
        scores, report = checked.scores, [each | {"oob_error": np.nan} for each in report]
    elif data.batches is not None:
        scores = score_other_batches(data, scores, settings, runner)

    # 4. The held-out scores turn the mixture's scores into probabilities.
    mixture, logits = calibrate(mixture, on_one_level(scores, data), data)
    probabilities = softmax(logits)

    # 5. Importances tell the filler how much each gap costs. A model with rows can work out the full ones later.
    n_probes = mixture.affordable_probes
    importances = None if settings.keep_rows else mixture.importances_on(rows.read(), rows.labels, n_probes, quick=True)
    reliance = importances
    if reliance is None and staged.imputer is not None:
        reliance = mixture.importances_on(rows.read(), rows.labels, min(n_probes, FEW_PROBES), quick=True)

    # 6. The rest says how far to trust a row, and what `adapt` should match.
    typicality = fit_typicality(data, seed, n_threads) if checked is None else typicality_of_panel(data, checked, seed)
    return Fitted(
        scorer=mixture,
        held_out=HeldOut.of(probabilities, data.y),
        steps=staged.steps(reliance, n_threads),
        columns=columns,
        guard=fit_guard(data),
        sets=fit_sets(probabilities, data.y, data.group_of),
        typicality=typicality,
        baseline=fit_baseline(data, typicality.profile),
        population=fit_population(data, probabilities, mixture.kept.columns),
        importances=importances,
        report=report,
    )
