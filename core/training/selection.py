"""Feature selection: search for the predictor subset with the lowest cost."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import UNSET

from ..arrays import Bools, Floats, Ints, logit
from ..classifiers import get_classifier
from ..data.dataset import Dataset
from ..data.splitting import make_test_masks
from ..data.target import Target
from ..execution.events import EventCallback
from ..model.config import PreprocessingConfig, TrainingConfig
from ..model.development_history import ConvergenceTrace
from ..model.preprocessing import FeatureEncoding
from ..optimizers import OPTIMIZERS
from ..optimizers.driver import minimise
from .fitting import draw_seed, preprocess_dataset, preprocess_splits
from .objective import InnerValidation, SubsetLoss, memoize_loss
from .reference_model import ReferenceModel
from .screening import SCREENING_SIZES, RankingCache, compute_ridge_importance
from .search_monitor import SearchMonitor
from .subset_constraints import SubsetConstraints

LOSS_WEIGHT = 0.99
# An uninformative predictor changes cross-validated log loss by about 1 / (2 × rows).
CHANCE_GAIN = 0.25
# A subset may lose this fraction of what the reference model explains. Unlike a fixed penalty per
# predictor, a fraction does not depend on the event rate or the strength of the signal.
LOSS_TOLERANCE = 0.015
TIE_BREAK_WEIGHT = 0.001
# With test costs, halving a subset's cost is worth this fraction of what all predictors explain.
COST_HALVING_VALUE = 0.04
LIMITED_COST_HALVING_VALUE = 0.01  # With `max_cost`, which already says what is affordable.
# Using every predictor counts as this many doublings, so that cheap weak ones do not pad a subset.
FULL_SUBSET_DOUBLINGS = 2
MIN_EXPLAINED_FRACTION = 0.05
INITIAL_SUBSET_FRACTIONS = (0.15, 0.3, 0.45, 0.6, 0.75)


@dataclass(frozen=True)
class SelectionResult:
    selected_indices: Ints
    rankings: RankingCache  # Of all predictors, on the search's subsample.
    importance: Floats  # (predictors,)
    screened_indices: Ints  # The predictors that the masks passed to `cost` range over.
    cost: SubsetLoss
    loss: SubsetLoss  # `cost` without its tolerance and penalties.
    convergence: ConvergenceTrace
    full_gain: float  # The reference model's log loss gain; infinite without one.


def select_features(
    dataset: Dataset,
    constraints: SubsetConstraints,
    config: TrainingConfig,
    rng: np.random.Generator,
    emit: EventCallback,
    fold: int,
    test_masks: Sequence[Bools] = (),
) -> SelectionResult:
    """Non-empty `test_masks` override the inner folds and disable subsampling."""
    scorer = get_classifier(config.scoring_classifier)
    subsample = dataset if test_masks else dataset.subsample_rows(scorer.max_search_rows, rng)
    _, design = preprocess_dataset(
        subsample, PreprocessingConfig(), FeatureEncoding.from_dataset(subsample)
    )
    start, full_gain, penalty = None, np.inf, 1 - LOSS_WEIGHT
    if config.selection_loss == "reference":
        reference = ReferenceModel.fit(design, _get_scorer_params(config), draw_seed(rng))
        importance, full_gain = reference.importance, reference.log_loss_gain
        screened = _screen_features(importance, constraints, reference.screening_size)
        raw_loss = memoize_loss(reference.make_subset_loss(screened))
        loss, explained_loss = _apply_tolerance(raw_loss), 1.0
        start = _make_initial_positions(
            importance[screened], _find_sufficient_fraction(loss, importance[screened])
        )
    else:
        importance = compute_ridge_importance(design)
        screened = _screen_features(importance, constraints, get_screening_limit(config))
        loss = raw_loss = memoize_loss(
            _make_inner_loss(subsample.take_features(screened), config, rng, test_masks)
        )
        explained_loss = (
            _estimate_explained_loss(loss, importance[screened], subsample.target, config)
            if constraints.has_costs
            else 0.0
        )
        if config.selection_loss == "log-loss":
            penalty += CHANCE_GAIN * len(screened) / subsample.target.total_weight
    constraints = constraints.take_features(screened)

    def compute_costs(masks: Bools) -> Floats:
        costs = LOSS_WEIGHT * loss(masks) + penalty * masks.mean(axis=1)
        if constraints.has_costs:
            doublings = constraints.compute_cost_doublings(masks)
            doublings += FULL_SUBSET_DOUBLINGS * masks.mean(axis=1)
            value = COST_HALVING_VALUE if config.max_cost is UNSET else LIMITED_COST_HALVING_VALUE
            costs += value * explained_loss * doublings
        return costs

    optimizer = OPTIMIZERS[config.selector]
    monitor = SearchMonitor(
        emit,
        fold,
        "select",
        optimizer,
        screened.tolist(),
        lambda positions: np.packbits(constraints.decode(positions), axis=1),
    )
    best = minimise(
        optimizer,
        lambda positions: compute_costs(constraints.decode(positions)),
        len(screened),
        config.budget,
        rng,
        start=start,
        on_population=monitor.record_population,
        binary=np.ones(len(screened), dtype=bool),
    )
    selected_indices = screened[constraints.decode(best.position[None])[0]]
    return SelectionResult(
        selected_indices,
        RankingCache(design),
        importance,
        screened,
        compute_costs,
        raw_loss,
        monitor.convergence,
        full_gain,
    )


def get_screening_limit(config: TrainingConfig) -> int:
    """Wider tables are screened to this many predictors, unless the reference model needs more."""
    return SCREENING_SIZES[0] if config.selection_loss == "reference" else 100


def _screen_features(importance: Floats, constraints: SubsetConstraints, max_features: int) -> Ints:
    is_forced = constraints.is_forced
    order = np.lexsort((-importance, ~constraints.find_affordable(), ~is_forced))
    return np.sort(order[: max(max_features, is_forced.sum())])


def _estimate_explained_loss(
    loss: SubsetLoss, importance: Floats, target: Target, config: TrainingConfig
) -> float:
    """The null model's loss minus the lowest among a few subsets of top-ranked predictors."""
    rate = target.event_rate
    null_loss = min(rate, 1 - rate)
    if config.selection_loss == "log-loss":
        null_loss = float(target.compute_log_loss(np.full(len(target), logit(rate))))
    lowest_loss = float(loss(_make_initial_positions(importance) > 0.5).min())
    return max(null_loss - lowest_loss, MIN_EXPLAINED_FRACTION * null_loss)


def _apply_tolerance(loss: SubsetLoss) -> SubsetLoss:
    """Losses within LOSS_TOLERANCE almost tie, so the smallest such subset has the lowest cost."""

    def compute_losses(masks: Bools) -> Floats:
        losses = loss(masks)
        return np.maximum(losses, LOSS_TOLERANCE) + TIE_BREAK_WEIGHT * losses

    return compute_losses


def _make_inner_loss(
    dataset: Dataset, config: TrainingConfig, rng: np.random.Generator, test_masks: Sequence[Bools]
) -> SubsetLoss:
    scorer, params = get_classifier(config.scoring_classifier), _get_scorer_params(config)
    test_masks = test_masks or make_test_masks(
        dataset.target, dataset.groups, config.inner_fold_count, rng
    )
    splits = preprocess_splits(dataset, test_masks, config.preprocessing)
    inner = InnerValidation(scorer, splits, config.selection_loss, draw_seed(rng))
    return lambda masks: inner.compute_losses(masks, [params] * len(masks))


def _get_scorer_params(config: TrainingConfig) -> dict[str, float]:
    overrides = config.params if config.scoring_classifier == config.classifier else {}
    return {**get_classifier(config.scoring_classifier).defaults, **overrides}


def _find_sufficient_fraction(loss: SubsetLoss, importance: Floats) -> float:
    """The smallest fraction of top-ranked predictors whose loss is within LOSS_TOLERANCE."""
    ranks = np.argsort(np.argsort(-importance, kind="stable"))
    max_loss = LOSS_TOLERANCE * (1 + TIE_BREAK_WEIGHT)
    last_rank = bisect_left(
        range(len(ranks)), True, key=lambda rank: loss(ranks[None] <= rank)[0] <= max_loss
    )
    return (last_rank + 0.5) / len(ranks)


def _make_initial_positions(importance: Floats, *extra_fractions: float) -> Floats:
    """Positions that select the top-ranked predictors, one per initial subset fraction."""
    relative_rank = np.argsort(np.argsort(-importance, kind="stable")) / len(importance)
    fractions = np.array([*extra_fractions, *INITIAL_SUBSET_FRACTIONS])[:, None]
    return np.clip(0.5 + 0.5 * (fractions - relative_rank), 0, 1)
