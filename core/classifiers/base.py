"""The classifier interface. A classifier is stateless: `fit` returns a dict of arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints
from ..data.target import Target
from ..errors import RiskSwarmError
from .space import Dimension

type Params = Mapping[str, float]
type ModelArrays = dict[str, NDArray[Any]]
type Scaling = Literal["tamed", "standard", "min-max"]

# (masks (candidates, columns), one Params each) -> scores (candidates, every split's test rows).
# A candidate that could not be fitted has NaN scores.
type Scorer = Callable[[Bools, Sequence[Params]], Floats]


@dataclass(frozen=True)
class DesignMatrix:
    """Rows after imputation, scaling and one-hot encoding."""

    x: Floats  # (rows, columns), all finite.
    target: Target  # Training rows have positive weights.
    groups: Ints
    feature_indices: Ints  # (columns,); each column's source predictor.

    @property
    def y(self) -> Ints:
        """(rows,); 1 is the event, and 0 anything else."""
        return self.target.is_event.astype(np.intp)

    @property
    def sample_weight(self) -> Floats:
        return self.target.sample_weight

    def take_rows(self, indices: Ints | Bools) -> DesignMatrix:
        target, groups = self.target.take_rows(indices), self.groups[indices]
        return DesignMatrix(self.x[indices], target, groups, self.feature_indices)

    def take_columns(self, mask: Bools) -> DesignMatrix:
        return DesignMatrix(self.x[:, mask], self.target, self.groups, self.feature_indices[mask])


@dataclass(frozen=True)
class Split:
    train: DesignMatrix
    test: DesignMatrix


@dataclass(frozen=True)
class EpochMetrics:
    """The metrics of one training epoch; validation is the early-stopping split."""

    number: int
    training_loss: float
    validation_loss: float
    training_accuracy: float
    validation_accuracy: float


type EpochCallback = Callable[[EpochMetrics], None] | None


class Classifier(ABC):
    name: ClassVar[str]
    label: ClassVar[str]
    summary: ClassVar[str]  # One plain sentence for a clinician.
    defaults: ClassVar[Params] = {}
    fast_params: ClassVar[Params] = {}  # Cheaper overrides, for panel curves.
    space: ClassVar[Mapping[str, Dimension]] = {}  # The hyperparameter search space.
    scaling: ClassVar[Scaling] = "tamed"
    stores_training_rows: ClassVar[bool] = False
    surrogate_classifier: ClassVar[str | None] = None  # Scores subsets instead, for speed.
    calibration_folds: ClassVar[int] = 5
    max_search_rows: ClassVar[int] = 4000  # Searches use a stratified subsample above this.
    supports_panel_curve: ClassVar[bool] = False  # Fast enough to refit per panel size and fold.
    requires_score_shrinkage: ClassVar[bool] = False  # Rescale scores before computing log loss.
    tuning_budget: ClassVar[int] = 200
    tunes_on_holdout: ClassVar[bool] = False  # One 25% holdout in place of inner folds.

    @abstractmethod
    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        """Fit to `design` and its `sample_weight`. `params` holds every key of `defaults`."""

    @abstractmethod
    def score(self, state: ModelArrays, x: Floats) -> Floats:
        """A finite score for each row, on a scale like log-odds: above 0 favours the event."""

    @abstractmethod
    def check(self, state: ModelArrays, column_count: int) -> None:
        """Raise RiskSwarmError unless `score` can safely use this state from a file."""

    def fit_and_cross_score(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> tuple[ModelArrays, Floats | None]:
        """A self-calibrating classifier overrides this to also return out-of-fold log-odds."""
        return self.fit(design, params, seed, on_epoch), None

    def fit_batch(
        self, designs: Sequence[DesignMatrix], params: Params, seed: int
    ) -> list[ModelArrays]:
        """Fit each of `designs`. All have the same columns, so they can be batched."""
        return [self.fit(design, params, seed + index) for index, design in enumerate(designs)]

    def scorer(self, splits: Sequence[Split], seed: int) -> Scorer:
        """Prepare the splits once. Override this to fit a whole population at a time."""

        def score_candidate(mask: Bools, params: Params) -> Floats:
            designs = [split.train.take_columns(mask) for split in splits]
            pairs = zip(self.fit_batch(designs, params, seed), splits, strict=True)
            return np.concatenate([self.score(s, split.test.x[:, mask]) for s, split in pairs])

        return lambda masks, params: np.array(
            list(map(score_candidate, masks, params, strict=True))
        )

    def compute_diagnostics(self, state: ModelArrays, design: DesignMatrix) -> dict[str, Floats]:
        """Per-row intermediate outputs, such as attention weights."""
        return {}


def get_arrays_by_prefix(state: ModelArrays, prefix: str) -> ModelArrays:
    """The arrays whose keys start with `prefix`, with the prefix removed."""
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}


def get_validated_array(state: ModelArrays, key: str, shape: Sequence[int | None]) -> NDArray[Any]:
    """The named array, if it is finite and has this shape; None matches any length."""
    message = f"The model file is damaged: array {key!r}"
    if key not in state:
        raise RiskSwarmError(f"{message} is missing.")
    array = state[key]
    if array.ndim != len(shape) or any(
        expected not in (None, actual) for expected, actual in zip(shape, array.shape, strict=True)
    ):
        expected_shape = str(tuple(shape)).replace("None", "any")
        raise RiskSwarmError(f"{message} has shape {array.shape}; expected {expected_shape}.")
    if not np.isfinite(array).all():
        raise RiskSwarmError(f"{message} contains NaN or infinity.")
    return array


def get_validated_indices(
    state: ModelArrays, key: str, shape: Sequence[int | None], size: int
) -> Ints:
    """The named array, if it has this shape and holds integers in range(size)."""
    indices = get_validated_array(state, key, shape)
    if indices.dtype.kind != "i" or ((indices < 0) | (indices >= size)).any():
        raise RiskSwarmError(f"The model file is damaged: array {key!r} has an invalid index.")
    return indices.astype(np.intp)


def get_validated_weights(state: ModelArrays, key: str, row_count: int) -> Floats | None:
    """The sample weights of stored rows, or None if the fit was unweighted and stored none."""
    if key not in state:
        return None
    weights = get_validated_array(state, key, [row_count])
    if (weights <= 0).any():
        raise RiskSwarmError(f"The model file is damaged: array {key!r} must be positive.")
    return weights
