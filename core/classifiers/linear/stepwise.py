"""Forward selection with a threshold corrected for the number of candidate columns."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Bools, Floats, expit
from ...data.target import Target
from .ridge import fit_ridge, score_linear

PENALTY = 0.5
MAX_STEPS = 12
LOOKAHEAD_STEPS = 3  # Strong predictors mask each other, so the first can fail on its own.


def fit_stepwise(x: Floats, target: Target) -> Floats:
    """Return coefficients, intercept last, that are 0 except in the significant columns.

    Each column must raise the log-likelihood by more than log(columns), which is about the largest
    gain among that many uninformative columns (Foster and George, 1994).
    """
    weights, squares = target.sample_weight, np.square(x)
    selected: list[int] = []
    best_cost, best_size, coefficients = np.inf, 0, np.zeros(x.shape[1] + 1)
    while True:
        fitted = fit_ridge(x[:, selected], target, PENALTY)
        log_odds = score_linear(fitted, x[:, selected])
        cost = target.total_weight * float(target.compute_log_loss(log_odds))
        cost += PENALTY * fitted[:-1] @ fitted[:-1] / 2 + len(selected) * (np.log(x.shape[1]) + 1)
        if cost < best_cost:
            best_cost, best_size = cost, len(selected)
            coefficients[[*selected, -1]] = fitted
        if len(selected) >= min(best_size + LOOKAHEAD_STEPS, MAX_STEPS, x.shape[1]):
            return coefficients
        # The score statistic of each column, given the selected columns.
        risk = expit(log_odds)
        hessian = weights * risk * (1 - risk)
        basis = np.column_stack([x[:, selected], np.ones(len(x))])
        weighted = basis.T * hessian
        products = weighted @ x
        projection = np.linalg.solve(weighted @ basis + 1e-6 * np.eye(len(fitted)), products)
        variance = hessian @ squares - (products * projection).sum(axis=0)
        statistic = np.square((weights * (target.is_event - risk)) @ x) / (variance + PENALTY)
        statistic[selected] = -1
        selected.append(int(statistic.argmax()))


def cross_score_stepwise(x: Floats, target: Target, test_masks: Sequence[Bools]) -> Floats:
    """Out-of-fold log-odds. The selection is repeated in each fold."""
    scores = np.empty(len(target))
    for test in test_masks:
        scores[test] = score_linear(fit_stepwise(x[~test], target.take_rows(~test)), x[test])
    return scores
