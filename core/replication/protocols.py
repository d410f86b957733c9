"""The papers' evaluation protocols. Each returns one accuracy per run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats
from ..classifiers import get_classifier
from ..data.dataset import Dataset
from ..data.splitting import make_test_masks, sample_stratified_indices
from ..data.target import Target
from ..execution.events import FINAL_FOLD, discard_event
from ..model.config import TrainingConfig
from ..training.development import develop_model
from ..training.fitting import draw_seed, preprocess_splits
from ..training.objective import InnerValidation
from ..training.tuning import tune_hyperparameters

FOLD_COUNT = 10


def compute_accuracy(target: Target, risk: Floats) -> float:
    return float(np.average((risk >= 0.5) == target.is_event, weights=target.sample_weight))


def make_random_test_mask(
    dataset: Dataset, train_fraction: float, rng: np.random.Generator
) -> Bools:
    """The test mask of one stratified split."""
    row_count = len(dataset.target)
    train_count = round(train_fraction * row_count)
    train_indices = sample_stratified_indices(dataset.target, dataset.groups, train_count, rng)
    return ~np.isin(np.arange(row_count), train_indices)


@dataclass(frozen=True)
class EvaluationProtocol(ABC):
    label: str
    complete_cases: bool = False
    run_count: int = 1

    def measure_accuracies(
        self, dataset: Dataset, names: Sequence[str], config: TrainingConfig
    ) -> list[float]:
        if self.complete_cases:
            dataset = dataset.take_rows(np.flatnonzero(~np.isnan(dataset.values).any(axis=1)))
        seeds = range(config.seed, config.seed + self.run_count)
        return [self.measure_run(dataset, names, replace(config, seed=seed)) for seed in seeds]

    def is_held_out(self, config: TrainingConfig) -> bool:
        """Whether the scored rows are excluded from every fitting step."""
        return True

    @abstractmethod
    def measure_run(
        self, dataset: Dataset, names: Sequence[str], config: TrainingConfig
    ) -> float: ...


def _predict_held_out(
    dataset: Dataset, test_mask: Bools, names: Sequence[str], config: TrainingConfig
) -> Floats:
    model = develop_model(dataset.take_rows(~test_mask), names, config, config.seed)
    return model.predict_risk(dataset.values[test_mask])


@dataclass(frozen=True)
class RandomSplit(EvaluationProtocol):
    train_fraction: float = 0.8

    def measure_run(self, dataset: Dataset, names: Sequence[str], config: TrainingConfig) -> float:
        rng = np.random.default_rng(config.seed)
        test_mask = make_random_test_mask(dataset, self.train_fraction, rng)
        risk = _predict_held_out(dataset, test_mask, names, config)
        return compute_accuracy(dataset.target.take_rows(test_mask), risk)


class TenFoldCrossValidation(EvaluationProtocol):
    def measure_run(self, dataset: Dataset, names: Sequence[str], config: TrainingConfig) -> float:
        rng = np.random.default_rng(config.seed)
        risk = np.empty(len(dataset.target))
        for test_mask in make_test_masks(dataset.target, dataset.groups, FOLD_COUNT, rng):
            risk[test_mask] = _predict_held_out(dataset, test_mask, names, config)
        return compute_accuracy(dataset.target, risk)


class Resubstitution(EvaluationProtocol):
    def is_held_out(self, config: TrainingConfig) -> bool:
        return False

    def measure_run(self, dataset: Dataset, names: Sequence[str], config: TrainingConfig) -> float:
        model = develop_model(dataset, names, config, config.seed)
        return compute_accuracy(dataset.target, model.predict_risk(dataset.values))


class NonNestedCrossValidation(EvaluationProtocol):
    """The best hyperparameters' accuracy on the ten folds that selected them."""

    def is_held_out(self, config: TrainingConfig) -> bool:
        return config.tuner == "none"

    def measure_run(self, dataset: Dataset, names: Sequence[str], config: TrainingConfig) -> float:
        config = replace(config, inner_fold_count=FOLD_COUNT)
        rng = np.random.default_rng(config.seed)
        params = tune_hyperparameters(dataset, config, rng, discard_event, FINAL_FOLD).params
        rng = np.random.default_rng(config.seed)  # The same seed reproduces the tuning folds.
        test_masks = make_test_masks(dataset.target, dataset.groups, FOLD_COUNT, rng)
        splits = preprocess_splits(dataset, test_masks, config.preprocessing)
        inner = InnerValidation(get_classifier(config.classifier), splits, "error", draw_seed(rng))
        return float(1 - inner.compute_losses(np.ones((1, len(names)), dtype=bool), [params])[0])
