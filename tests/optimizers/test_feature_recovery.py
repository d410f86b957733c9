import numpy as np
import pytest

from core import SwarmSelector
from core.optimizers import OPTIMIZERS


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name != "random"])
def test_selector_keeps_informative_features_and_drops_most_noise(name, seed):
    rng = np.random.default_rng(seed)
    x, informative = rng.normal(size=(400, 24)), rng.choice(24, 4, replace=False)
    y = x[:, informative] @ [1.2, -1.2, 1, -1] + rng.logistic(size=400) > 0
    support = SwarmSelector(name, random_state=seed).fit(x, y).support_
    assert support[informative].all()
    assert support.sum() < 12
