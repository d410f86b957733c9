"""The probability grid: a meta-learner stacked on up to ten base regressors (layers)."""

import warnings
from abc import abstractmethod

import numpy as np
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.neural_network import MLPClassifier
lazy from sklearn.svm import LinearSVC

from ..arrays import Floats, expit
from ..data.splitting import make_test_masks, sample_stratified_indices
from ..data.target import Target
from ..errors import RiskSwarmError
from .base import Classifier, DesignMatrix, EpochCallback, ModelArrays, Params, get_validated_array
from .grid_learners import (
    BASE_LEARNERS,
    check_base_learners,
    fit_base_learners,
    predict_base_learners,
)
from .space import Choice

LAYER_COUNTS = (7, 8, 9, 10)
STACKING_FOLDS = 5
MAX_ROWS = 5000  # Larger inputs are subsampled; kernel learners have a lower limit.


def predict_out_of_fold(design: DesignMatrix, layer_count: int, seed: int) -> Floats:
    """(rows, layers), where no entry comes from a learner fitted on that row's group."""
    grid = np.full((len(design.y), layer_count), design.target.event_rate)
    rng = np.random.default_rng(seed)
    for test in make_test_masks(design.target, design.groups, STACKING_FOLDS, rng):
        if not test.all():
            learners = fit_base_learners(design.take_rows(~test), layer_count, seed)
            grid[test] = predict_base_learners(learners, design.x[test])
    return grid


class ProbabilityGrid(Classifier):
    defaults = {"layers": 10}
    space = {"layers": Choice(LAYER_COUNTS)}
    scaling = "standard"
    stores_training_rows = True
    surrogate_classifier = "logistic"
    calibration_folds = 3
    max_search_rows = 500
    tuning_budget = 20
    tunes_on_holdout = True

    @abstractmethod
    def fit_meta_learner(self, grid: Floats, target: Target, seed: int) -> ModelArrays:
        """Fit the second stage to the base learners' predictions."""

    @abstractmethod
    def score_meta_learner(self, state: ModelArrays, grid: Floats) -> Floats: ...

    @abstractmethod
    def check_meta_learner(self, state: ModelArrays, layer_count: int) -> None: ...

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        if params["layers"] not in LAYER_COUNTS:
            raise RiskSwarmError(f"The grid has 7, 8, 9 or 10 layers, not {params['layers']:g}.")
        layer_count = int(params["layers"])
        rng = np.random.default_rng(seed)
        indices = sample_stratified_indices(design.target, design.groups, MAX_ROWS, rng)
        design = design.take_rows(indices)
        grid = predict_out_of_fold(design, layer_count, seed)
        meta_learner = self.fit_meta_learner(grid, design.target, seed)
        return fit_base_learners(design, layer_count, seed) | meta_learner

    def score(self, state: ModelArrays, x: Floats) -> Floats:
        return self.score_meta_learner(state, predict_base_learners(state, x))

    def check(self, state: ModelArrays, column_count: int) -> None:
        layer_count = len(get_validated_array(state, "offsets", (None,)))
        if layer_count not in LAYER_COUNTS:
            raise RiskSwarmError(f"The model file is damaged: its grid has {layer_count} layers.")
        check_base_learners(state, column_count, layer_count)
        self.check_meta_learner(state, layer_count)
        get_validated_array(state, "judge_bias", (1,))

    def compute_diagnostics(self, state: ModelArrays, design: DesignMatrix) -> dict[str, Floats]:
        return dict(zip(BASE_LEARNERS, predict_base_learners(state, design.x).T, strict=False))


class GridSvm(ProbabilityGrid):
    name = "grid-svm"
    label = "Probability grid with SVM"
    summary = "Ten regression models each give an opinion, and a straight boundary weighs them."

    def fit_meta_learner(self, grid: Floats, target: Target, seed: int) -> ModelArrays:
        y = target.is_event.astype(np.intp)
        if y.min() == y.max():
            return {"judge": np.zeros(grid.shape[1]), "judge_bias": 2.0 * y[:1] - 1}
        # Squared, as the plain hinge loss gives a constant score when the outcome is rare.
        svm = LinearSVC(C=1, loss="squared_hinge", dual=False).fit(grid, y, target.optional_weight)
        return {"judge": svm.coef_[0], "judge_bias": svm.intercept_}

    def score_meta_learner(self, state: ModelArrays, grid: Floats) -> Floats:
        return grid @ state["judge"] + state["judge_bias"]

    def check_meta_learner(self, state: ModelArrays, layer_count: int) -> None:
        get_validated_array(state, "judge", (layer_count,))


class GridAnn(ProbabilityGrid):
    name = "grid-ann"
    label = "Probability grid with network"
    summary = "Ten regression models each give an opinion, and a small network weighs them."
    hidden_units = 10

    def fit_meta_learner(self, grid: Floats, target: Target, seed: int) -> ModelArrays:
        network = MLPClassifier(
            (self.hidden_units,), "logistic", solver="lbfgs", alpha=1, random_state=seed % 2**32
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(grid, target.is_event, target.optional_weight)
        return {
            "judge_hidden": network.coefs_[0],
            "judge_hidden_bias": network.intercepts_[0],
            "judge": network.coefs_[1][:, 0],
            "judge_bias": network.intercepts_[1],
        }

    def score_meta_learner(self, state: ModelArrays, grid: Floats) -> Floats:
        hidden = expit(grid @ state["judge_hidden"] + state["judge_hidden_bias"])
        return hidden @ state["judge"] + state["judge_bias"]

    def check_meta_learner(self, state: ModelArrays, layer_count: int) -> None:
        get_validated_array(state, "judge_hidden", (layer_count, self.hidden_units))
        get_validated_array(state, "judge_hidden_bias", (self.hidden_units,))
        get_validated_array(state, "judge", (self.hidden_units,))
