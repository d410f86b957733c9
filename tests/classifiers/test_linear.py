import numpy as np
import pytest

from core.arrays import expit
from core.classifiers.linear.lbfgs import fit_logistic_folds
from core.classifiers.linear.ridge import fit_ridge
from core.classifiers.linear.splines import fit_spline_basis
from core.classifiers.linear.stepwise import fit_stepwise
from core.data.target import make_target


def make_problem(log_odds, row_count, column_count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count, column_count))
    labels = rng.random(row_count) < expit(log_odds(x))
    return x, make_target(labels, rng.choice([0.5, 1, 1.5], row_count))


def test_lbfgs_matches_newton_in_every_fold():
    x, target = make_problem(lambda x: x[:, 0] - 1, 150, 100)
    x = x + x[:, 1:2] + 2
    train_masks = np.arange(150) % 3 != np.arange(3)[:, None]
    actual = fit_logistic_folds(x, target, train_masks, 10.0, np.zeros((3, 101)))
    expected = [fit_ridge(x[train], target.take_rows(train), 10.0) for train in train_masks]
    assert actual == pytest.approx(np.array(expected), abs=0.01)


@pytest.mark.parametrize(("effect", "expected"), [(1.8, [5, 6, 7]), (0, [])])
def test_stepwise_selects_only_true_columns(effect, expected):
    x, target = make_problem(lambda x: effect * x[:, 5:8].sum(axis=1), 160, 1000)
    assert np.flatnonzero(fit_stepwise(x, target)[:-1]).tolist() == expected


def test_spline_terms_are_orthogonal_and_extrapolate_linearly():
    rng = np.random.default_rng(0)
    mostly_zero = rng.exponential(size=200) * (rng.random(200) < 0.2)
    x = np.column_stack([rng.normal(size=200), rng.random(200) < 0.5, mostly_zero])
    basis = fit_spline_basis(x, np.ones(200))
    assert basis.columns.tolist() == [0, 2]
    correlations = np.corrcoef(basis.transform(x)[:, [0, 3, 4]].T)
    assert correlations == pytest.approx(np.eye(3), abs=1e-5)
    outside = basis.transform(np.outer([10.0, 20.0, 30.0], np.ones(3)))
    assert np.diff(outside, 2, axis=0) == pytest.approx(0, abs=1e-6)
