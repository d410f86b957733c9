import numpy as np

from core import SwarmSelector


def test_naive_bayes_selection_keeps_correlated_predictors():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    x = (1.2 * y + rng.normal(size=2000))[:, None] + rng.normal(size=(2000, 6))
    assert SwarmSelector(classifier="naive-bayes").fit(x, y).support_.sum() >= 4
