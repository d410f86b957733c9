"""The probability grid's ten base regressors, fitted to 0/1 labels and stored as arrays."""

from collections.abc import Callable
from itertools import product
from typing import Literal

import numpy as np
lazy from scipy.linalg import cho_factor, cho_solve
lazy from sklearn.svm import SVR
lazy from sklearn.tree import DecisionTreeRegressor

from ..arrays import Floats
from ..data.splitting import sample_stratified_indices
from ..weighted import compute_mean
from .base import DesignMatrix, ModelArrays, get_arrays_by_prefix, get_validated_array
from .chunking import generate_chunk_slices
from .scaling import apply_scaler, check_scaler, fit_scaler
from .trees.builder import compute_leaf_fraction
from .trees.node_arrays import check_trees, flatten_trees, sum_trees

# MATLAB's Regression Learner presets, for an outcome whose interquartile range is 1.
SVR_C, SVR_EPSILON = 0.7413, 0.0741
MAX_KERNEL_ROWS = 1000
GPR_LENGTH_SCALES = (0.5, 1.0, 2.0, 4.0)  # Length scales, in units of √columns.
GPR_NOISE_RATIOS = (0.1, 0.4, 1.6)  # Noise variance / signal variance.

# (dot products, squared distances), each divided by the number of columns -> similarities.
type Kernel = Callable[[Floats, Floats], Floats]

# A tree's (min_samples_leaf, min_samples_split), a support-vector regressor's kernel, or a name.
BASE_LEARNERS: dict[str, tuple[int, int] | Kernel | Literal["gpr", "linear"]] = {
    "Fine tree": (4, 10),
    "Linear SVM": lambda dot, distance: dot,
    "Medium tree": (12, 24),
    "Cubic SVM": lambda dot, distance: np.square(1 + dot) * (1 + dot),
    "Quadratic SVM": lambda dot, distance: np.square(1 + dot),
    "Medium Gaussian SVM": lambda dot, distance: np.exp(-distance),
    "Fine Gaussian SVM": lambda dot, distance: np.exp(-16 * distance),
    "Rational quadratic GPR": "gpr",
    "Coarse Gaussian SVM": lambda dot, distance: np.exp(-distance / 16),
    "Linear regression": "linear",
}


def fit_base_learners(design: DesignMatrix, layer_count: int, seed: int) -> ModelArrays:
    """Fit the first `layer_count` learners. Kernel learners share one capped subset of rows."""
    weights = design.sample_weight
    state = fit_scaler(design.x, weights)
    z, y = apply_scaler(state, design.x), design.y.astype(np.float64)
    rng = np.random.default_rng(seed)
    subset = sample_stratified_indices(design.target, design.groups, MAX_KERNEL_ROWS, rng)
    # A few very large groups can overshoot the cap.
    subset = rng.permutation(subset)[:MAX_KERNEL_ROWS]
    dot, distance = _compute_kernel_inputs(z[subset], z[subset])
    duals, offsets = np.zeros((layer_count, len(subset))), np.zeros(layer_count)
    state |= {"basis": z[subset], "duals": duals, "offsets": offsets}
    for index, learner in enumerate(list(BASE_LEARNERS.values())[:layer_count]):
        if isinstance(learner, tuple):
            min_leaf, min_split = learner
            regressor = DecisionTreeRegressor(
                min_samples_leaf=min_leaf,
                min_samples_split=min_split,
                min_weight_fraction_leaf=min(0.5, compute_leaf_fraction(min_leaf, weights.sum())),
            )
            tree = regressor.set_params(random_state=seed % 2**32).fit(z, y, weights).tree_
            arrays = flatten_trees([tree], [tree.value[:, 0, 0]])
            state |= {f"layer{index}.{key}": array for key, array in arrays.items()}
        elif callable(learner):
            svr = SVR(kernel="precomputed", C=SVR_C, epsilon=SVR_EPSILON)
            svr.fit(learner(dot, distance), y[subset], weights[subset])
            duals[index, svr.support_], offsets[index] = svr.dual_coef_[0], svr.intercept_[0]
        elif learner == "gpr":
            offsets[index] = compute_mean(y[subset], weights[subset])
            residuals = y[subset] - offsets[index]
            length_scale, duals[index] = _fit_gaussian_process(distance, residuals, weights[subset])
            state["reach"] = np.array([length_scale])
        else:
            mean, offsets[index] = compute_mean(z, weights), compute_mean(y, weights)
            root_weights = np.sqrt(weights)
            centred = (z - mean) * root_weights[:, None]
            residuals = (y - offsets[index]) * root_weights
            state["line"] = np.linalg.lstsq(centred, residuals, rcond=1e-6)[0]
            offsets[index] -= mean @ state["line"]
    return state


def predict_base_learners(state: ModelArrays, x: Floats) -> Floats:
    """(rows, layers): each base learner's prediction, clipped to [0, 1]."""
    basis, duals = state["basis"], state["duals"]
    learners = list(BASE_LEARNERS.values())[: len(duals)]
    z = apply_scaler(state, x)
    grid = np.tile(state["offsets"].astype(np.float64), (len(z), 1))
    for index, learner in enumerate(learners):
        if isinstance(learner, tuple):
            grid[:, index] += sum_trees(_get_tree_arrays(state, index), z)
        elif learner == "linear":
            grid[:, index] += z @ state["line"]
    for chunk in generate_chunk_slices(len(z), 16 * len(basis)):
        dot, distance = _compute_kernel_inputs(z[chunk], basis)
        for index, learner in enumerate(learners):
            if callable(learner):
                grid[chunk, index] += learner(dot, distance) @ duals[index]
            elif learner == "gpr":
                kernel = _compute_rational_quadratic(distance, state["reach"][0])
                grid[chunk, index] += kernel @ duals[index]
    return np.clip(grid, 0, 1)


def check_base_learners(state: ModelArrays, column_count: int, layer_count: int) -> None:
    check_scaler(state, column_count)
    basis = get_validated_array(state, "basis", (None, column_count))
    get_validated_array(state, "duals", (layer_count, len(basis)))
    get_validated_array(state, "offsets", (layer_count,))
    for index, learner in enumerate(list(BASE_LEARNERS.values())[:layer_count]):
        if isinstance(learner, tuple):
            check_trees(_get_tree_arrays(state, index), column_count)
        elif learner == "gpr":
            get_validated_array(state, "reach", (1,))
        elif learner == "linear":
            get_validated_array(state, "line", (column_count,))


def _get_tree_arrays(state: ModelArrays, index: int) -> ModelArrays:
    return get_arrays_by_prefix(state, f"layer{index}.")


def _compute_kernel_inputs(z: Floats, basis: Floats) -> tuple[Floats, Floats]:
    dot = z @ basis.T / z.shape[1]
    norms = np.square(z).mean(axis=1)[:, None] + np.square(basis).mean(axis=1)
    return dot, np.maximum(norms - 2 * dot, 0)


def _compute_rational_quadratic(distance: Floats, length_scale: float) -> Floats:
    return 1 / (1 + distance / (2 * length_scale**2 + 1e-12))


def _fit_gaussian_process(
    distance: Floats, residuals: Floats, sample_weight: Floats
) -> tuple[float, Floats]:
    """A Gaussian process's length scale and weights, by the highest marginal likelihood.

    A small grid search, evaluated on the first rows, is dozens of times faster than
    scikit-learn's gradient search, which a nested run would repeat some hundreds of times.
    """

    def solve_weights(length_scale: float, noise: float, row_count: int) -> tuple[Floats, float]:
        covariance = _compute_rational_quadratic(distance[:row_count, :row_count], length_scale)
        covariance += np.diag(noise / sample_weight[:row_count])
        factor = cho_factor(covariance, check_finite=False)
        weights = cho_solve(factor, residuals[:row_count], check_finite=False)
        # The signal's variance is profiled out.
        quadratic_form = max(weights @ residuals[:row_count], 1e-12)
        return weights, row_count * np.log(quadratic_form) / 2 + np.log(factor[0].diagonal()).sum()

    search_size = min(len(residuals), 300)
    candidates = product(GPR_LENGTH_SCALES, GPR_NOISE_RATIOS)
    _, length_scale, noise = min((solve_weights(r, n, search_size)[1], r, n) for r, n in candidates)
    return length_scale, solve_weights(length_scale, noise, len(residuals))[0]
