"""L-BFGS for ridge logistic regression on many columns, in every fold at once."""

import numpy as np
lazy from scipy.optimize import minimize

from ...arrays import Bools, Floats, expit, softplus
from ...data.target import Target
from ...weighted import compute_mean

_OPTIONS = {"maxiter": 100, "ftol": 1e-7, "maxcor": 5}


def fit_logistic_folds(
    x: Floats, target: Target, train_masks: Bools, penalty: float, start: Floats
) -> Floats:
    """Minimise `fit_logistic`'s objective on each of `train_masks` (folds, rows).

    `start` and the result are (folds, columns + 1), with the unpenalised intercept last.
    """
    means = compute_mean(x, target.sample_weight)
    design = np.column_stack([x - means, np.ones(len(x))])
    weights, y = train_masks * target.sample_weight, target.is_event
    ridge = np.append(np.full(x.shape[1], penalty), 0)
    # A diagonal preconditioner: the Hessian's diagonal at the null model, with a floor.
    variance = max(target.event_rate * (1 - target.event_rate), 1e-4)
    scale = (variance * target.sample_weight @ np.square(design) + ridge) ** -0.5

    def compute_objective(parameters: Floats) -> tuple[float, Floats]:
        coefficients = parameters.reshape(start.shape) * scale
        scores = coefficients @ design.T
        loss = np.vdot(weights, softplus(scores) - y * scores)
        gradient = (weights * (expit(scores) - y)) @ design + ridge * coefficients
        return float(loss + (ridge * coefficients**2).sum() / 2), (gradient * scale).ravel()

    initial = np.column_stack([start[:, :-1], start[:, -1] + start[:, :-1] @ means]) / scale
    result = minimize(
        compute_objective, initial.ravel(), jac=True, method="L-BFGS-B", options=_OPTIONS
    )
    coefficients = result.x.reshape(start.shape) * scale
    coefficients[:, -1] -= coefficients[:, :-1] @ means
    return coefficients
