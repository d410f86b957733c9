"""Newton's method for ridge logistic regression, for many penalties at once."""

import numpy as np

from ...arrays import Floats, expit, softplus
from ...data.target import Target
from ..chunking import generate_chunk_slices

_MAX_STEPS = 60
_MAX_HALVINGS = 30
_MIN_PENALTY = 1e-8  # Keeps the Hessian invertible when columns repeat or classes separate.
_TOLERANCE = 1e-8  # On a step's predicted decrease in loss. That step is still applied.


def fit_logistic(x: Floats, target: Target, penalties: Floats) -> Floats:
    """Minimise weighted log loss + ½ Σ penalty × coefficient², for each row of penalties.

    x is (rows, columns) and penalties is (models, columns). The result is
    (models, columns + 1), with the unpenalised intercept last.
    """
    penalties = np.maximum(penalties, _MIN_PENALTY)
    if x.shape[1] > len(x):
        return _fit_wide(x, target, penalties)
    design = np.column_stack([x, np.ones(len(x))])
    ridge = np.column_stack([penalties, np.full(len(penalties), _MIN_PENALTY)])
    return np.concatenate(
        [
            _run_newton(design, target, ridge[chunk])
            for chunk in generate_chunk_slices(len(ridge), design.size)
        ]
    )


def _fit_wide(x: Floats, target: Target, penalties: Floats) -> Floats:
    """Ridge coefficients lie in the span of the rows, so rotate into it and fit a square matrix."""
    strengths = penalties[:, :1]
    ratios = penalties / strengths
    if not np.allclose(ratios, ratios[0], rtol=1e-12, atol=0):
        return np.concatenate([_fit_wide(x, target, row[None]) for row in penalties])
    scale = ratios[0] ** -0.5
    basis, rotated = np.linalg.qr((x * scale).T)
    coefficients = fit_logistic(rotated.T, target, strengths.repeat(len(x), axis=1))
    return np.column_stack([coefficients[:, :-1] @ basis.T * scale, coefficients[:, -1]])


def _run_newton(design: Floats, target: Target, ridge: Floats) -> Floats:
    weights = target.sample_weight
    event_weights = weights * target.is_event

    def compute_loss(coefficients: Floats) -> tuple[Floats, Floats]:
        scores = coefficients @ design.T
        losses = softplus(scores) @ weights - scores @ event_weights
        return scores, losses + (ridge * coefficients**2).sum(1) / 2

    diagonal = np.arange(design.shape[1])
    coefficients = np.zeros_like(ridge)
    event_count = event_weights.sum()
    coefficients[:, -1] = np.log((event_count + 0.5) / (weights.sum() - event_count + 0.5))
    scores, losses = compute_loss(coefficients)
    for _ in range(_MAX_STEPS):
        risks = expit(scores)
        weighted_risks = risks * weights
        gradient = (weighted_risks - event_weights) @ design + ridge * coefficients
        weighted = np.sqrt(weighted_risks * (1 - risks))[:, :, None] * design
        hessian = weighted.swapaxes(1, 2) @ weighted
        hessian[:, diagonal, diagonal] = hessian[:, diagonal, diagonal] * (1 + 1e-12) + ridge
        step = np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
        if (step * gradient).sum(1).max() < _TOLERANCE:
            return coefficients - step
        for _ in range(_MAX_HALVINGS):
            scores, new_losses = compute_loss(coefficients - step)
            overshot = new_losses > losses * (1 + 1e-12)
            if not overshot.any():
                break
            step[overshot] /= 2
        coefficients, losses = coefficients - step, new_losses
    return coefficients
