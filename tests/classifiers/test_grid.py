from copy import replace

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RationalQuadratic
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from core.classifiers import get_classifier, grid_learners
from core.classifiers.base import DesignMatrix
from core.classifiers.grid import predict_out_of_fold
from core.classifiers.grid_learners import BASE_LEARNERS, fit_base_learners, predict_base_learners
from core.data.target import make_target
from core.errors import RiskSwarmError


def make_design(row_count, seed=0, signal=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(row_count, 4))
    y = (signal * x[:, 0] + rng.normal(size=row_count) > 0).astype(np.intp)
    return DesignMatrix(
        (x - x.mean(axis=0)) / x.std(axis=0), make_target(y), np.arange(row_count), np.arange(4)
    )


def test_base_learners_match_scikit_learn(monkeypatch):
    monkeypatch.setattr(grid_learners, "GPR_NOISE_RATIOS", (0.4,))
    design, test_x = make_design(150), make_design(60, 1).x
    state = fit_base_learners(design, 10, 0)

    def make_svr(**params):
        return SVR(C=0.7413, epsilon=0.0741, **params)

    kernel = RationalQuadratic(2 * state["reach"][0], 1)
    references = [
        DecisionTreeRegressor(min_samples_leaf=4, min_samples_split=10, random_state=0),
        make_svr(kernel="poly", degree=1, gamma=1 / 4),
        DecisionTreeRegressor(min_samples_leaf=12, random_state=0),
        make_svr(kernel="poly", degree=3, coef0=1, gamma=1 / 4),
        make_svr(kernel="poly", degree=2, coef0=1, gamma=1 / 4),
        make_svr(gamma=1 / 4),
        make_svr(gamma=16 / 4),
        GaussianProcessRegressor(kernel, alpha=0.4, optimizer=None, normalize_y=True),
        make_svr(gamma=1 / 64),
        LinearRegression(),
    ]
    expected = np.column_stack(
        [reference.fit(design.x, design.y).predict(test_x) for reference in references]
    )
    np.testing.assert_allclose(predict_base_learners(state, test_x), expected.clip(0, 1), atol=0.01)


def test_out_of_fold_predictions_exclude_each_row_and_its_duplicates():
    noise = make_design(150, signal=0).take_rows(np.repeat(np.arange(150), 2))
    correlations = np.corrcoef(noise.y, predict_out_of_fold(noise, 10, 0).T)[0, 1:]
    assert correlations.max() < 0.2
    ungrouped = replace(noise, groups=np.arange(300))
    assert np.corrcoef(noise.y, predict_out_of_fold(ungrouped, 10, 0).T)[0, 1:].max() > 0.6


@pytest.mark.parametrize("name", ["grid-svm", "grid-ann"])
@pytest.mark.parametrize("layers", [7, 8, 9, 10])
def test_diagnostics_list_the_requested_layers(name, layers):
    grid, design = get_classifier(name), make_design(60)
    state = grid.fit(design, {"layers": layers}, 0)
    grid.check(state, 4)
    diagnostics = grid.compute_diagnostics(state, design)
    assert list(diagnostics) == list(BASE_LEARNERS)[:layers]
    assert all(((output >= 0) & (output <= 1)).all() for output in diagnostics.values())


def test_fit_rejects_six_layers():
    with pytest.raises(RiskSwarmError, match="7, 8, 9 or 10 layers"):
        get_classifier("grid-svm").fit(make_design(60), {"layers": 6}, 0)


def test_kernel_basis_is_limited_to_max_kernel_rows(monkeypatch):
    monkeypatch.setattr(grid_learners, "MAX_KERNEL_ROWS", 50)
    three_large_groups = replace(make_design(600), groups=np.arange(600) % 3)
    assert len(fit_base_learners(three_large_groups, 10, 0)["basis"]) == 50


@pytest.mark.parametrize("name", ["grid-svm", "grid-ann"])
def test_check_rejects_state_missing_any_array(name):
    grid = get_classifier(name)
    state = grid.fit(make_design(60), grid.defaults, 0)
    for missing_key in state:
        with pytest.raises(RiskSwarmError, match="damaged"):
            grid.check({key: state[key] for key in state if key != missing_key}, 4)
