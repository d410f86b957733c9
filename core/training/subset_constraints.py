"""Constraints on predictor subsets, and their measurement costs."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass

import numpy as np
from msgspec import UNSET

from ..arrays import Bools, Floats, Ints
from ..errors import RiskSwarmError
from ..model.config import TrainingConfig

_COST_TOLERANCE = 1 + 1e-12  # Relative, so that 0.1 + 0.2 is within a limit of 0.3.


@dataclass(frozen=True)
class SubsetConstraints:
    is_forced: Bools  # (predictors,)
    max_features: int
    test_indices: Ints  # (predictors,); the test that yields each predictor.
    test_costs: Floats
    has_costs: bool = False  # If not, each predictor is its own test and costs 1.
    max_cost: float = np.inf

    @staticmethod
    def from_config(config: TrainingConfig, names: Sequence[str]) -> SubsetConstraints:
        indices = {name: index for index, name in enumerate(names)}
        for name in config.forced_features:
            if name not in indices:
                raise RiskSwarmError(f"'{name}' is to be always included, but is not a predictor.")
        is_forced = np.isin(
            np.arange(len(names)), [indices[name] for name in config.forced_features]
        )
        max_features = config.max_features or len(names)
        limit = min(max_features, config.panel_size or max_features)
        if is_forced.sum() > limit:
            raise RiskSwarmError(
                f"{is_forced.sum()} predictors are to be always included, but at most {limit} "
                "are allowed. Raise the limit or include fewer."
            )
        test_indices = np.arange(len(names))
        for index, test in enumerate(config.clinical_tests):
            test_indices[[indices[name] for name in test.predictors if name in indices]] = (
                len(names) + index
            )
        costs = np.concatenate([np.ones(len(names)), [test.cost for test in config.clinical_tests]])
        constraints = SubsetConstraints(
            is_forced,
            min(max_features, len(names)),
            test_indices,
            costs,
            bool(config.clinical_tests),
            np.inf if config.max_cost is UNSET else config.max_cost,
        ).take_features(np.arange(len(names)))
        cheapest = constraints.limit_cost(
            np.inf if config.panel_cost is UNSET else config.panel_cost
        )
        if not cheapest.find_affordable().any():
            subject = (
                "predictors to be always included cost"
                if is_forced.any()
                else "cheapest test costs"
            )
            raise RiskSwarmError(
                f"The limit on cost is {cheapest.max_cost:.12g}, but the {subject} "
                f"{cheapest.compute_entry_costs().min():.12g}. Raise the limit."
            )
        return constraints

    def limit_cost(self, max_cost: float) -> SubsetConstraints:
        return replace(self, max_cost=min(self.max_cost, max_cost))

    def compute_entry_costs(self) -> Floats:
        """The cost of the cheapest valid subset that contains each predictor."""
        forced_tests = np.unique(self.test_indices[self.is_forced])
        is_paid = np.isin(self.test_indices, forced_tests)
        return self.test_costs[forced_tests].sum() + self.test_costs[self.test_indices] * ~is_paid

    def find_affordable(self) -> Bools:
        return self.compute_entry_costs() <= self.max_cost * _COST_TOLERANCE

    def take_features(self, feature_indices: Ints) -> SubsetConstraints:
        tests, test_indices = np.unique(self.test_indices[feature_indices], return_inverse=True)
        max_features = min(self.max_features, len(feature_indices))
        return replace(
            self,
            is_forced=self.is_forced[feature_indices],
            max_features=max_features,
            test_indices=test_indices,
            test_costs=self.test_costs[tests],
        )

    def decode(self, positions: Floats) -> Bools:
        """Non-empty masks (candidates, predictors) that satisfy every constraint."""
        priority = np.where(self.is_forced, 2.0, positions)
        has_cost_limit = self.max_cost < self.test_costs.sum()
        if has_cost_limit:
            priority = np.where(self.find_affordable(), priority, -np.inf)
        masks = priority > 0.5
        masks[np.arange(len(priority)), priority.argmax(axis=1)] = True
        if has_cost_limit:
            masks = self._drop_excess_cost(masks, priority)
            priority = np.where(masks, priority, -np.inf)
        if self.max_features < priority.shape[1]:
            excess = np.argsort(-priority, axis=1, kind="stable")[:, self.max_features :]
            np.put_along_axis(masks, excess, False, axis=1)
        return masks

    def _drop_excess_cost(self, masks: Bools, priority: Floats) -> Bools:
        """Keep predictors in order of `priority`, skipping each that would exceed `max_cost`."""
        candidates, kept = np.arange(len(masks)), np.zeros_like(masks)
        is_paid, totals = np.zeros((len(masks), len(self.test_costs)), bool), np.zeros(len(masks))
        for features in np.argsort(-priority, axis=1, kind="stable").T[: masks.sum(axis=1).max()]:
            tests = self.test_indices[features]
            new_totals = totals + self.test_costs[tests] * ~is_paid[candidates, tests]
            fits = masks[candidates, features] & (new_totals <= self.max_cost * _COST_TOLERANCE)
            kept[candidates, features] = fits
            is_paid[candidates, tests] |= fits
            totals = np.where(fits, new_totals, totals)
        return kept

    def compute_costs(self, masks: Bools) -> Floats:
        required = np.zeros((len(masks), len(self.test_costs)))
        candidates, feature_indices = np.nonzero(masks)
        required[candidates, self.test_indices[feature_indices]] = 1
        return required @ self.test_costs

    def compute_cost_doublings(self, masks: Bools) -> Floats:
        """How many times each subset's cost doubles that of the cheapest paid test.

        On this scale neither the currency nor the price of an unused test affects a comparison.
        """
        unit = self.test_costs[self.test_costs > 0].min(initial=np.inf)
        return np.log2(1 + self.compute_costs(masks) / unit)
