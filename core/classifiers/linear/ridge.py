"""Ridge logistic regression with its penalty chosen by cross-validation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats
from ...data.target import Target
from .lbfgs import fit_logistic_folds
from .newton import fit_logistic

PENALTIES = np.geomspace(0.1, 1000, 9)
MAX_NEWTON_COLUMNS = 80  # A Newton step is quadratic in the column count; an L-BFGS step, linear.
MAX_FULL_CV_ROWS = 4000  # Above this the penalty has little effect, so one fold selects it.
MAX_EXCESS_LOSS = 5.0  # In summed log loss. A penalty this far from the best has no weight.


class RidgeFit(NamedTuple):
    coefficients: Floats  # The intercept is last.
    fold_coefficients: Floats  # (folds, columns + 1); each is fitted without its test rows.
    out_of_fold: Floats


def fit_ridge_cv(x: Floats, target: Target, test_masks: Sequence[Bools]) -> RidgeFit:
    """Penalties are averaged by their out-of-fold likelihood, which is stabler than argmax."""
    train_masks = np.array([*(~test for test in test_masks), np.ones(len(x), dtype=bool)])
    fit_path = _fit_newton_path if x.shape[1] <= MAX_NEWTON_COLUMNS else _fit_lbfgs_path
    path = fit_path(x, target, train_masks)
    scores = _score_out_of_fold(path, x, train_masks)
    weights = compute_likelihood_weights(target, scores)
    coefficients = np.tensordot(weights, path, 1)
    return RidgeFit(coefficients[-1], coefficients[:-1], weights @ scores)


def compute_likelihood_weights(target: Target, scores: Floats) -> Floats:
    """Weights proportional to the likelihood of each row of `scores` (models, rows)."""
    losses = target.total_weight * target.compute_log_loss(scores)
    weights = np.exp(losses.min() - losses) * (losses < losses.min() + MAX_EXCESS_LOSS)
    return weights / weights.sum()


def fit_ridge(x: Floats, target: Target, penalty: float) -> Floats:
    """The intercept is last."""
    return fit_logistic(x, target, np.full((1, x.shape[1]), penalty))[0]


def score_linear(coefficients: Floats, x: Floats) -> Floats:
    return coefficients[..., :-1] @ x.T + coefficients[..., -1:]


def pad_coefficients(coefficients: Floats, length: int) -> Floats:
    """Insert zeros before the intercept, for columns appended to the design."""
    return np.insert(coefficients, -1, np.zeros(length - len(coefficients)))


def _score_out_of_fold(coefficients: Floats, x: Floats, train_masks: Bools) -> Floats:
    """`coefficients` is (..., masks, columns + 1). The last mask has no test rows."""
    scores = np.empty((*coefficients.shape[:-2], len(x)))
    for fold, test in enumerate(~train_masks[:-1]):
        scores[..., test] = score_linear(coefficients[..., fold, :], x[test])
    return scores


def _fit_newton_path(x: Floats, target: Target, train_masks: Bools) -> Floats:
    """(penalties, masks, columns + 1)."""
    penalties = np.outer(PENALTIES, np.ones(x.shape[1]))
    if len(target) > MAX_FULL_CV_ROWS:
        first = ~train_masks[0]
        scores = score_linear(fit_logistic(x[first], target.take_rows(first), penalties), x[~first])
        penalties = penalties[[target.take_rows(~first).compute_log_loss(scores).argmin()]]
    return np.stack(
        [fit_logistic(x[train], target.take_rows(train), penalties) for train in train_masks], 1
    )


def _fit_lbfgs_path(x: Floats, target: Target, train_masks: Bools) -> Floats:
    """From the strongest penalty down, with warm starts, until the out-of-fold loss has risen."""
    path, losses = [np.zeros((len(train_masks), x.shape[1] + 1))], []
    for penalty in PENALTIES[::-1]:
        path.append(fit_logistic_folds(x, target, train_masks, penalty, path[-1]))
        scores = _score_out_of_fold(path[-1], x, train_masks)
        losses.append(target.total_weight * float(target.compute_log_loss(scores)))
        if losses[-1] > min(losses) + MAX_EXCESS_LOSS:
            break
    return np.array(path[1:])
