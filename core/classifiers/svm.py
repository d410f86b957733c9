"""Support vector machines, fitted by scikit-learn's libsvm and scored from plain arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.svm import _libsvm

from ..arrays import Bools, Floats
from ..data.target import Target
from ..errors import RiskSwarmError
from ..weighted import compute_variance
from .base import (
    Classifier,
    DesignMatrix,
    EpochCallback,
    ModelArrays,
    Params,
    Scorer,
    Split,
    get_validated_array,
)
from .batch_scoring import make_threaded_scorer
from .chunking import generate_chunk_slices
from .space import Log
from .subsampling import subsample_design


def compute_squared_distances(queries: NDArray[Any], vectors: NDArray[Any]) -> NDArray[Any]:
    """(queries, vectors), in the dtype of the inputs."""
    distances = -2 * queries @ vectors.T
    distances += np.vecdot(vectors, vectors)
    distances += np.vecdot(queries, queries)[:, None]
    return distances


# A row on the margin has a decision value of 1 and, in most tables, log-odds near 2.
LOG_ODDS_PER_MARGIN = 2.0
# Without an iteration limit, a linear kernel with a weak penalty can take minutes.
_MAX_ITERATIONS_PER_ROW = 100


class SupportVectorMachine(Classifier):
    """`penalty` is 1/C. The kernel is Gaussian, with γ = 1 / the columns' total variance, unless
    `linear` is 1; then the support vectors are summed into one, and no patient is kept.
    """

    name = "svm"
    label = "Support vector machine"
    summary = "Draws the boundary that leaves the widest gap between the two groups of patients."
    defaults = {"penalty": 1.0, "linear": 0}
    space = {"penalty": Log(0.01, 100)}
    stores_training_rows = True
    max_search_rows = 600
    tuning_budget = 1000

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        stored = subsample_design(design, seed)
        gamma = _compute_gamma(stored.x, stored.target, params)
        weights, intercept = _solve_dual(stored.x, stored.target, gamma, params["penalty"])
        if params["linear"]:
            vectors, weights = (weights @ stored.x)[None], np.ones(1)
        else:
            vectors, weights = stored.x[weights != 0], weights[weights != 0]
        constants = {"intercept": np.array([intercept]), "gamma": np.array([gamma])}
        return {"vectors": vectors, "weights": weights, **constants}

    def score(self, state: ModelArrays, x: Floats) -> Floats:
        vectors, scores = state["vectors"], np.empty(len(x))
        for chunk in generate_chunk_slices(len(x), 4 * len(vectors)):
            scores[chunk] = _compute_kernel(x[chunk], vectors, state["gamma"][0]) @ state["weights"]
        return scores + state["intercept"]

    def check(self, state: ModelArrays, column_count: int) -> None:
        vectors = get_validated_array(state, "vectors", [None, column_count])
        get_validated_array(state, "weights", [len(vectors)])
        get_validated_array(state, "intercept", [1])
        if get_validated_array(state, "gamma", [1])[0] < 0:
            raise RiskSwarmError("The model file is damaged: its kernel has a negative width.")

    def scorer(self, splits: Sequence[Split], seed: int) -> Scorer:
        designs = [subsample_design(split.train, seed + fold) for fold, split in enumerate(splits)]

        def score_candidate(mask: Bools, params: Params) -> Floats:
            scores = []
            for design, split in zip(designs, splits, strict=True):
                x = design.x[:, mask]
                gamma = _compute_gamma(x, design.target, params)
                weights, intercept = _solve_dual(x, design.target, gamma, params["penalty"])
                kernel = _compute_kernel(split.test.x[:, mask], x, gamma)
                scores.append(kernel @ weights + intercept)
            return np.concatenate(scores)

        return make_threaded_scorer(score_candidate)


def _compute_gamma(x: Floats, target: Target, params: Params) -> float:
    """Return the RBF kernel's gamma, or 0 for the linear kernel."""
    if params["linear"]:
        return 0.0
    return 1 / max(float(compute_variance(x, target.sample_weight).sum()), 1e-6)


def _compute_kernel(queries: NDArray[Any], vectors: NDArray[Any], gamma: float) -> NDArray[Any]:
    if gamma == 0:
        return queries @ vectors.T
    exponents = compute_squared_distances(queries, vectors)
    exponents *= -gamma
    return np.exp(exponents, out=exponents)


def _solve_dual(
    x: NDArray[Any], target: Target, gamma: float, penalty: float
) -> tuple[Floats, float]:
    """Return each row's signed dual coefficient, and the intercept."""
    # Private API: SVC's validation makes a search 1.8 times slower. A test compares the two.
    y, weights = target.is_event.astype(float), np.zeros(len(target))
    if y.min() == y.max():  # A resample can lose a rare class.
        return weights, LOG_ODDS_PER_MARGIN * (2.0 * y[0] - 1)
    if gamma > 0:  # Exponentials are much faster in single precision, which is all libsvm keeps.
        x = x.astype(np.float32)
    kernel = np.asarray(_compute_kernel(x, x, gamma), dtype=float)
    _libsvm.set_verbosity_wrap(0)
    support, _, _, duals, intercept, *_ = _libsvm.fit(
        kernel,
        y,
        kernel="precomputed",
        C=1 / penalty,
        sample_weight=np.ascontiguousarray(target.sample_weight),
        max_iter=_MAX_ITERATIONS_PER_ROW * len(y),
    )
    weights[support] = duals[0]
    # libsvm's positive side is the first class, which is no event.
    return -LOG_ODDS_PER_MARGIN * weights, -LOG_ODDS_PER_MARGIN * intercept[0]
