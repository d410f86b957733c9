"""One hidden layer of tanh units, trained by gradient descent with classical momentum."""

import numpy as np

from ..arrays import Floats
from ..weighted import compute_mean
from .base import Classifier, DesignMatrix, EpochCallback, ModelArrays, Params, get_validated_array
from .space import Linear, Log
lazy from .ann_training import Floats32, run_gradient_descent

HIDDEN_UNITS = 16
EPOCHS = 200
# Most clinical tables fit one batch, so a rate tuned on inner folds transfers to all rows.
BATCH_SIZE = 1024
MAX_STEPS = 2000
L2_PENALTY = 4.0  # On half the squared weights, added to the log loss summed over rows.


class Ann(Classifier):
    name = "ann"
    label = "Neural network"
    summary = "A small network that can learn how predictors act together as well as one by one."
    defaults = {"learning_rate": 0.05, "momentum": 0.8}
    space = {"learning_rate": Log(0.001, 1), "momentum": Linear(0, 0.95)}
    max_search_rows = 1000

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        rng = np.random.default_rng(seed)
        row_count, column_count = design.x.shape
        batch_count = -(-row_count // BATCH_SIZE)
        order = np.resize(rng.permutation(row_count), (batch_count, -(-row_count // batch_count)))
        # Centring speeds convergence; the mean is absorbed into the biases afterwards.
        mean = compute_mean(design.x, design.sample_weight)
        x = np.ones((*order.shape, column_count + 1), dtype=np.float32)
        x[..., :-1] = design.x[order] - mean
        hidden = _sample_glorot_weights(rng, HIDDEN_UNITS, column_count)
        output = _sample_glorot_weights(rng, 1, HIDDEN_UNITS)[0]
        run_gradient_descent(
            x,
            design.y[order].astype(np.float32),
            (design.sample_weight[order] / design.sample_weight.mean()).astype(np.float32),
            hidden,
            output,
            min(EPOCHS * batch_count, MAX_STEPS),
            np.float32(params["learning_rate"]),
            np.float32(params["momentum"]),
            np.float32(L2_PENALTY / design.target.total_weight),
        )
        hidden[:, -1] -= hidden[:, :-1] @ mean
        return {"hidden": hidden, "output": output}

    def score(self, state: ModelArrays, x: Floats) -> Floats:
        hidden, output = state["hidden"], state["output"]
        return np.tanh(x @ hidden[:, :-1].T + hidden[:, -1]) @ output[:-1] + output[-1]

    def check(self, state: ModelArrays, column_count: int) -> None:
        get_validated_array(state, "hidden", (HIDDEN_UNITS, column_count + 1))
        get_validated_array(state, "output", (HIDDEN_UNITS + 1,))


def _sample_glorot_weights(rng: np.random.Generator, fan_out: int, fan_in: int) -> Floats32:
    """Initial weights (Glorot and Bengio, 2010), with each unit's bias last."""
    bound = np.sqrt(6 / (fan_out + fan_in))
    return rng.uniform(-bound, bound, (fan_out, fan_in + 1)).astype(np.float32)
