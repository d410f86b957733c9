"""Hyperparameter tuning for a classifier with fixed predictors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..classifiers import get_classifier
from ..data.dataset import Dataset
from ..data.splitting import make_test_masks
from ..execution.events import EventCallback
from ..model.config import TrainingConfig
from ..model.development_history import ConvergenceTrace, ParetoPoint
from ..optimizers import OPTIMIZERS
from ..optimizers.driver import FAILED_COST, minimise
from .fitting import draw_seed, preprocess_splits
from .objective import BatchCache, InnerValidation
from .search_monitor import SearchMonitor

HOLDOUT_FOLD_COUNT = 4


@dataclass(frozen=True)
class TuningResult:
    params: dict[str, float]
    convergence: ConvergenceTrace | None
    trade_offs: list[ParetoPoint]


def tune_hyperparameters(
    dataset: Dataset,
    config: TrainingConfig,
    rng: np.random.Generator,
    emit: EventCallback,
    fold: int,
) -> TuningResult:
    classifier = get_classifier(config.classifier)
    default_params = {**classifier.defaults, **config.params}
    space = {key: value for key, value in classifier.space.items() if key not in config.params}
    if config.tuner == "none" or not space:
        return TuningResult(default_params, None, [])

    subsample = dataset.subsample_rows(classifier.max_search_rows, rng)
    fold_count = HOLDOUT_FOLD_COUNT if classifier.tunes_on_holdout else config.inner_fold_count
    test_masks = make_test_masks(subsample.target, subsample.groups, fold_count, rng)
    if classifier.tunes_on_holdout:
        test_masks = test_masks[:1]
    splits = preprocess_splits(subsample, test_masks, config.preprocessing)
    inner = InnerValidation(classifier, splits, config.tuning_loss, draw_seed(rng))
    cache = BatchCache()
    evaluated: dict[tuple[float, ...], dict[str, float]] = {}

    def decode_params(position: Floats) -> dict[str, float]:
        # Two significant digits are precise enough, and make near-duplicates cache hits.
        values = zip(space.items(), position, strict=True)
        return default_params | {
            name: _round_to_two_digits(dimension.decode(x)) for (name, dimension), x in values
        }

    def compute_costs(positions: Floats) -> Floats:
        candidates = [decode_params(position) for position in positions]
        keys = [tuple(params.values()) for params in candidates]
        evaluated.update(zip(keys, candidates, strict=True))

        def evaluate_misses(misses: list[int]) -> Floats:
            full_masks = np.ones((len(misses), len(dataset.is_category)), dtype=bool)
            return inner.compute_trade_offs(full_masks, [candidates[index] for index in misses])

        return cache.get_or_compute(keys, evaluate_misses)[:, 0]

    optimizer = OPTIMIZERS[config.tuner]
    monitor = SearchMonitor(emit, fold, "tune", optimizer, list(space), _to_bytes, decode_params)
    best = minimise(
        optimizer,
        compute_costs,
        len(space),
        config.tuning_budget,
        rng,
        on_population=monitor.record_population,
    )
    params = decode_params(best.position) if best.cost < FAILED_COST else default_params
    points = []
    for key, candidate in evaluated.items():
        loss, sensitivity, specificity = cache.results[key].tolist()
        if loss < FAILED_COST and config.tuning_loss == "three-objective":
            points.append(ParetoPoint(sensitivity, specificity, candidate, candidate == params))
    return TuningResult(params, monitor.convergence, find_pareto_front(points))


def find_pareto_front(candidates: list[ParetoPoint]) -> list[ParetoPoint]:
    front: list[ParetoPoint] = []
    ranked = sorted(candidates, key=lambda c: (-c.sensitivity, -c.specificity, not c.is_selected))
    for candidate in ranked:
        if not front or candidate.specificity > front[-1].specificity:
            front.append(candidate)
    return front


def _to_bytes(positions: Floats) -> NDArray[np.uint8]:
    return np.rint(255 * positions).astype(np.uint8)


def _round_to_two_digits(value: float) -> float:
    return float(value) if value == round(value) else float(f"{value:.2g}")
