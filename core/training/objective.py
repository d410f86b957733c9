"""Batched, cached evaluation of search candidates on inner folds."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ..arrays import Bools, Floats, expit, logit
from ..classifiers.base import Classifier, Params, Split
from ..data.target import Target
from ..model.config import Loss
from ..optimizers.driver import FAILED_COST

# Bounds the log loss that one misclassified row can contribute.
MAX_ABS_SCORE = 10.0

type SubsetLoss = Callable[[Bools], Floats]


class InnerValidation:
    """Pooled out-of-fold results of (predictor mask, params) candidates."""

    def __init__(self, classifier: Classifier, splits: Sequence[Split], loss: Loss, seed: int):
        self._scorer = classifier.scorer(splits, seed)
        self._feature_indices = splits[0].train.feature_indices
        self._target = Target(
            np.concatenate([split.test.y for split in splits]),
            np.concatenate([split.test.sample_weight for split in splits]),
        )
        self._loss = loss
        self._shrinks_scores = classifier.requires_score_shrinkage

    def compute_losses(self, masks: Bools, params: Sequence[Params]) -> Floats:
        return self._compute_score_losses(self._scorer(masks[:, self._feature_indices], params))

    def compute_trade_offs(self, masks: Bools, params: Sequence[Params]) -> Floats:
        """(candidates, 3): the loss, sensitivity and specificity."""
        scores = self._scorer(masks[:, self._feature_indices], params)
        _, sensitivity, specificity = self._compute_rates(scores)
        return np.column_stack([self._compute_score_losses(scores), sensitivity, specificity])

    def _compute_score_losses(self, scores: Floats) -> Floats:
        if self._loss == "error":
            losses = 1 - self._compute_rates(scores)[0]
        elif self._loss == "three-objective":
            losses = 1 - np.mean(self._compute_rates(scores), axis=0)
        else:
            clipped = np.clip(scores, -MAX_ABS_SCORE, MAX_ABS_SCORE)
            shrunk = _shrink_scores(self._target, clipped) if self._shrinks_scores else clipped
            losses = self._target.compute_log_loss(shrunk)
        return np.where(np.isnan(scores).any(axis=1), FAILED_COST, losses)

    def _compute_rates(self, scores: Floats) -> Floats:
        """(3, candidates): accuracy, sensitivity and specificity."""
        is_event, weights = self._target.is_event, self._target.sample_weight
        correct = (scores > 0) == is_event
        rate_weights = np.column_stack([weights, weights * is_event, weights * ~is_event])
        return (correct @ rate_weights / rate_weights.sum(axis=0)).T


def _shrink_scores(target: Target, scores: Floats) -> Floats:
    """Scale each candidate's scores by their fitted slope, as calibration will."""
    prior, weights = logit(target.event_rate), target.sample_weight
    offsets, slopes = scores - prior, np.full((len(scores), 1), 0.3)
    weighted_offsets, weighted_squares = weights * offsets, weights * offsets**2
    for _ in range(3):
        risks = expit(prior + slopes * offsets)
        gradients = np.vecdot(target.is_event - risks, weighted_offsets)
        steps = gradients / (np.vecdot(risks * (1 - risks), weighted_squares) + 1)
        slopes = (slopes + steps[:, None]).clip(0, 1)
    return prior + slopes * offsets


class BatchCache:
    """Memoizes results by key, computing each batch's cache misses in one call."""

    def __init__(self) -> None:
        self.results: dict[Hashable, Floats] = {}

    def get_or_compute(
        self, keys: Sequence[Hashable], compute_results: Callable[[list[int]], Floats]
    ) -> Floats:
        misses = {key: index for index, key in enumerate(keys) if key not in self.results}
        if misses:
            self.results.update(zip(misses, compute_results(list(misses.values())), strict=True))
        return np.array([self.results[key] for key in keys])


def memoize_loss(loss: SubsetLoss) -> SubsetLoss:
    cache = BatchCache()
    return lambda masks: cache.get_or_compute(
        [mask.tobytes() for mask in masks], lambda misses: loss(masks[misses])
    )
