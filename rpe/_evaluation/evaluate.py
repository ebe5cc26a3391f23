"""`rpe.evaluate`: checks its arguments and runs the stages."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from rpe._evaluation import by_batch, features, metrics, permutations
from rpe._evaluation.adapting import batches_keyword, check_batches
from rpe._evaluation.auc import has_lopsided_folds
from rpe._evaluation.fitting import Answers, answer_fold, fit_fold, gather, take_rows
from rpe._evaluation.folds import Fold, make_folds, read_cv, warn_of_unlearnt_classes
from rpe._evaluation.inputs import Inputs, NamedRows, read_inputs
from rpe._evaluation.parts import is_frozen
from rpe._evaluation.rebalancing import rebalanced
from rpe._evaluation.result import Evaluation
from rpe._evaluation.routing import warn_of_unreached_parts
from rpe._evaluation.source import Source, name_of, order_of
from rpe._inputs.index import refuse_other_order
from rpe._inputs.recordings import by_case
from rpe._inputs.warning import DataWarning, held_back, warn
from rpe._model import Model
from rpe._sklearn import arguments


def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    batches: Any = None,
    cv: Any = 5,
    n_repeats: int = 3,
    n_permutations: int = 0,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: int = 0,
) -> Evaluation:
    """Cross-validate any scikit-learn classifier, with 95 % intervals and a permutation test.

    Put every step that learns from the data, such as scaling, selection or tuning, inside `estimator`.

    Parameters
    ----------
    estimator : classifier, pipeline or search
        Copies are fitted, and it is left as it was.
    X : array-like, data frame or sparse matrix
        Any table that rpe's classifiers take, or anything else that `estimator` takes, such as text to encode.
    y : array-like of shape (n_samples,)
    groups : array-like of shape (n_samples,), optional
        The subject of each row. A group is never split between training and testing, and intervals count
        groups. Every part of `estimator` that takes ``groups`` is given them, as integers. Identical rows of a table
        of numbers are one group without being told. Without `groups`, so are any replicates or overlapping windows
        that are detected.
    batches : array-like of shape (n_samples,), optional
        The study, site or instrument of each row. Each batch is left out in turn, in place of `cv`, and ``by_batch``
        has its results. `AutoRPEnsembleClassifier`, alone or at the end of a pipeline, is fitted with the other
        batches and adapted to the rows of that one, without their labels.
    cv : int, splitter, array of shape (n_samples,) or iterable of (train, test) indices, default 5
        A number gives that many shuffled, stratified folds. An array gives the fold in which each row is tested, or -1
        for a row that is only trained on.
    n_repeats : int, default 3
        How often the folds are drawn, if `cv` is a number. Any other `cv` is run once.
    n_permutations : int, default 0
        How often to run it all again on shuffled labels, for ``p_value``. Groups of one class exchange labels, and a
        group of several classes shuffles its own.
    n_jobs : int, optional
        Fits to run at once, through joblib. None is one, and -1 is one for each core.
    random_state : int, RandomState or Generator, optional
        Fixes the folds, whatever the estimator, and the permutations. It also seeds any part of `estimator` or `cv`
        whose own ``random_state`` is None.
    verbose : int, default 0
        Above 0, show how many fits have started.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import rpe
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = rpe.datasets.make_laplace(100, random_state=0)
    >>> result = rpe.evaluate(GaussianNB(), X, y, groups=[row // 2 for row in range(100)], random_state=0)
    >>> result.probabilities.shape
    (100, 2)
    """
    if isinstance(estimator, Model) or is_frozen(estimator):
        raise ValueError(
            "A loaded or frozen model cannot be fitted again in each fold, so no row that it learnt from would be held "
            "out. To test it on a new cohort, use rpe.validate. To cross-validate, pass an unfitted classifier."
        )
    if not arguments.is_sklearn_classifier(estimator):
        arguments.refuse("estimator", estimator, "a scikit-learn classifier, or a pipeline or search that ends in one")
    arguments.check_n_jobs(n_jobs)
    n_repeats = arguments.integer("n_repeats", n_repeats)
    n_permutations = arguments.integer("n_permutations", n_permutations, low=0)
    cases = by_case(X, y)
    inputs, order = read_inputs(estimator, cases, y, groups, batches), order_of(cases, y)
    refuse_other_order(X, cv=cv)
    cv = read_cv(cv, inputs)
    rng = np.random.default_rng(arguments.seed(random_state))
    folds = rebalanced(inputs, make_folds(inputs, cv, n_repeats, rng))
    check_batches(estimator, inputs)
    warn_of_unlearnt_classes(inputs, folds)
    if inputs.groups_given:
        warn_of_unreached_parts(estimator)

    def run(tasks: Iterable[Any], total: int, unit: str) -> list[Any]:
        # Each fit silences these too. Threads share one list of filters, and this block puts it back as it was.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            return Parallel(n_jobs)(tqdm(tasks, desc="Evaluating", total=total, unit=unit) if verbose else tasks)

    outcomes = run((delayed(_run_fold)(estimator, inputs, fold) for fold in folds), len(folds), "fit")
    held_out = gather(inputs, folds, [each.answers for each in outcomes])
    for message in dict.fromkeys(message for each in outcomes for message in each.warnings):
        warn(f"In the folds: {message}")
    if has_lopsided_folds(held_out.truth, held_out.folds):
        if inputs.batches is None:
            warn(
                "Some folds test a single class. A fit that has seen less of that class would score it too low, so "
                "other rows were also left out of its training, to even out the classes. Stratified folds avoid that."
            )
        elif held_out.scores is not None:
            warn(
                "Some folds test a single class, so the AUC compares the scores of different fits. That biases it "
                "downwards, badly for a weak classifier. Batches that hold every class avoid that."
            )

    p_value = None
    if n_permutations:
        null_statistic = delayed(permutations.null_statistic)
        tasks = (null_statistic(estimator, inputs, cv, n_repeats, each) for each in rng.spawn(n_permutations))
        null = run(tasks, n_permutations, "permutation")
        p_value = permutations.p_value(metrics.permutation_statistic(held_out), null)

    of_batches = () if inputs.batches is None else by_batch.measure_batches(held_out, inputs.batches)
    return Evaluation(
        **metrics.measure_all(held_out, inputs.classes),
        probabilities=held_out.mean_probabilities(len(inputs.codes)),
        p_value=p_value,
        features=features.summarise([each.usage for each in outcomes], inputs.headings, inputs.classes),
        by_batch=None if inputs.batches is None else by_batch.as_columns(of_batches, inputs.batches),
        _held_out=held_out,
        _batches=of_batches,
        _source=Source(
            len(inputs.codes),
            name_of(estimator),
            groups_given=inputs.groups_given,
            order=order,
            was_adapted=None if inputs.batches is None else bool(batches_keyword(estimator, inputs)),
        ),
    )


class _Outcome(NamedTuple):
    answers: Answers
    usage: features.Usage | None
    warnings: list[str]  #: rpe's own, other than those that `read_inputs` gave for the whole table


def _run_fold(estimator: Any, inputs: Inputs, fold: Fold) -> _Outcome:
    with held_back() as held:
        fitted = fit_fold(estimator, inputs, fold)
        X = take_rows(fitted, inputs, fold.train, fold)
        batches = inputs.batches and inputs.batches.codes[fold.train]
        usage = features.usage_of(fitted, X.X if isinstance(X, NamedRows) else X, inputs.codes[fold.train], batches)
        answers = answer_fold(fitted, inputs, fold)
    return _Outcome(answers, usage, [str(each) for each in held if not isinstance(each, DataWarning)])
