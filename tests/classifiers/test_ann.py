import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from core.classifiers import get_classifier
from core.classifiers.ann_training import run_gradient_descent
from core.classifiers.base import DesignMatrix
from core.data.target import make_target

ann = get_classifier("ann")


def make_xor_design(row_count, seed):
    x = np.random.default_rng(seed).normal(size=(row_count, 2))
    return DesignMatrix(x + 3, make_target(x.prod(axis=1) > 0), np.arange(row_count), np.arange(2))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("max_weight", [1, 4])
def test_gradient_descent_matches_scikit_learn_from_same_weights(max_weight):
    weights = 1.0 + np.arange(120) % max_weight
    design, f32 = make_xor_design(120, 0), np.float32
    x = design.x - 3
    reference = MLPClassifier((16,), "tanh", solver="sgd", alpha=2, learning_rate_init=0.1)
    reference.set_params(momentum=0.8, nesterovs_momentum=False, max_iter=1, warm_start=True)
    reference.set_params(n_iter_no_change=99, random_state=0).fit(x, design.y, weights)
    hidden = np.vstack([reference.coefs_[0], reference.intercepts_[0]]).T.astype(f32, order="C")
    output = np.append(reference.coefs_[1], reference.intercepts_[1]).astype(f32)
    reference.set_params(max_iter=60).fit(x, design.y, weights)
    batch = np.column_stack([x, np.ones(120)])[None].astype(f32)
    settings = map(f32, (0.1, 0.8, 2 / weights.sum()))
    y, weights = design.y[None].astype(f32), (weights / weights.mean())[None].astype(f32)
    run_gradient_descent(batch, y, weights, hidden, output, 60, *settings)
    np.testing.assert_allclose(hidden[:, :-1], reference.coefs_[0].T, atol=1e-3)
    np.testing.assert_allclose(
        output, np.append(reference.coefs_[1], reference.intercepts_[1]), atol=1e-3
    )


@pytest.mark.parametrize("row_count", [600, 5000])
def test_ann_learns_xor(row_count):
    state = ann.fit(make_xor_design(row_count, 0), {"learning_rate": 0.5, "momentum": 0.9}, 0)
    test = make_xor_design(500, 1)
    assert np.mean((ann.score(state, test.x) > 0) == test.y) > 0.9


def test_maximum_learning_rate_and_momentum_give_finite_scores():
    design = make_xor_design(50, 0)
    scaled = DesignMatrix(design.x * 1e4, design.target, design.groups, design.feature_indices)
    state = ann.fit(scaled, {"learning_rate": 1, "momentum": 0.95}, 0)
    assert np.isfinite(ann.score(state, scaled.x)).all()
