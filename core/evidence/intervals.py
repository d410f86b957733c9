"""95% confidence intervals in which each patient is one draw that carries its rows' weights."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Z_95, Bools, Floats, Ints
from ..data.target import Target
from .results import Count, Curve, Estimate

RESAMPLE_COUNT = 1000
MAX_BLOCKS = 1000
COUNT_DECIMALS = 6
CURVE_DECIMALS = 4
X_SIGNIFICANT_DIGITS = 7


class ClusterBootstrap:
    """A cluster bootstrap over groups, for statistics that are functions of weighted sums.

    More than MAX_BLOCKS groups are randomly partitioned into that many blocks. Blocks are
    independent, so resampling them gives the same variance at a bounded cost.
    """

    def __init__(self, target: Target, groups: Ints) -> None:
        self._target = target
        has_weight = target.sample_weight > 0
        distinct, indices = np.unique(groups[has_weight], return_inverse=True)
        # Rows of weight 0 add nothing to any sum, so they join group 0 and are never drawn.
        self.group_indices = np.zeros(len(groups), np.intp)
        self.group_indices[has_weight] = indices
        self.group_count = len(distinct)
        self.block_count = min(self.group_count, MAX_BLOCKS)
        self._rows_per_group = len(indices) / self.group_count
        self._has_equal_weights = np.ptp(target.sample_weight[has_weight]) == 0
        self._rng = np.random.default_rng(0)
        block_by_group = self._rng.permutation(self.group_count) % self.block_count
        self._block_indices = block_by_group[self.group_indices]

    @cached_property
    def _resample_weights(self) -> Floats:
        draws = self._rng.integers(self.block_count, size=(RESAMPLE_COUNT, self.block_count))
        draws += self.block_count * np.arange(RESAMPLE_COUNT)[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        return np.vstack([np.ones(self.block_count), counts])

    def sum_by_group(self, values: ArrayLike) -> Floats:
        return self._sum_weighted(self.group_indices, values, self.group_count)

    def count_by_bin(self, bin_indices: Ints | Bools, bin_count: int) -> tuple[Floats, Floats]:
        """Return the counts of non-events and of events, each of shape (2, blocks, bins).

        Index 0 sums the weights, and index 1 their squares, for the effective sample size.
        """
        cells = (self._target.is_event * self.block_count + self._block_indices) * bin_count
        cells, cell_count = cells + bin_indices, 2 * self.block_count * bin_count
        counts = np.array(
            [self._sum_weighted(cells, x, cell_count) for x in (1, self._target.sample_weight)]
        ).reshape(2, 2, self.block_count, bin_count)
        return counts[:, 0], counts[:, 1]

    def count_patients(self, counts: Floats, *, is_event: bool) -> Floats:
        """The patients in one class's `count_by_bin` counts, without the class weight."""
        return counts[0].sum(axis=0) / self._target.class_weights[is_event]

    def resample_totals(self, by_block: Floats) -> Floats:
        """Sum over blocks: index 0 is the observed total, followed by one per resample."""
        return np.tensordot(self._resample_weights, by_block, axes=1)

    def resample_sums(self, values: ArrayLike) -> Floats:
        """Weighted sums of per-row `values`, indexed as in `resample_totals`."""
        by_block = self._sum_weighted(self._block_indices, values, self.block_count)
        return self.resample_totals(by_block)

    def resample_means(self, values: ArrayLike) -> Floats:
        return self.resample_sums(values) / self.resample_sums(1)

    def estimate_mean(self, values: ArrayLike) -> Estimate:
        return make_estimate(compute_percentile_interval(self.resample_means(values)))

    def compute_proportion(self, successes: Floats, failures: Floats) -> Floats:
        """Estimate, low and high, stacked on the first axis, from `count_by_bin` counts.

        Wilson's interval on the effective sample size. Unlike a bootstrap interval, it has
        nonzero width at 0% and 100%, where the rule-out and rule-in thresholds operate.
        """
        trials = successes + failures
        total, squared_total = trials.sum(axis=1)
        proportion = divide_or_nan(successes.sum(axis=1)[0], total)
        effective_size = divide_or_nan(total**2, squared_total)  # Kish (1965).
        if self._rows_per_group > 1 or not self._has_equal_weights:
            squared_error = ((successes[0] - proportion * trials[0]) ** 2).sum(axis=0)
            binomial_error = squared_total * proportion * (1 - proportion)
            design_effect = divide_or_nan(squared_error, binomial_error)
            effective_size /= np.nan_to_num(design_effect, nan=self._rows_per_group).clip(min=1)
        return compute_wilson_interval(proportion, effective_size)

    def compute_class_proportion(self, own: Floats, other: Floats, *, is_event: bool) -> Floats:
        """As `compute_proportion`, where `own` counts one class and `other` the other.

        The interval is that of the patients, with its odds multiplied by the class weights' ratio.
        """
        weights = self._target.class_weights
        if weights == (1, 1):
            return self.compute_proportion(own, other)
        own_weight, other_weight = weights[is_event], weights[not is_event]
        powers = np.reshape([1, 2], (2,) + (1,) * (own.ndim - 1))
        interval = self.compute_proportion(own / own_weight**powers, other / other_weight**powers)
        return own_weight * interval / (own_weight * interval + other_weight * (1 - interval))

    def resample_class_difference(self, events: Floats, non_events: Floats) -> Floats:
        """`resample_totals` of `events - non_events`, holding a stated prevalence constant."""
        if self._target.class_weights == (1, 1):
            return self.resample_totals(events - non_events)
        rates = self.resample_means(self._target.is_event)[:, None]
        event_scales = divide_or_nan(rates[0], rates)
        non_event_scales = divide_or_nan(1 - rates[0], 1 - rates)
        gains, losses = self.resample_totals(events), self.resample_totals(non_events)
        return event_scales * gains - non_event_scales * losses

    def _sum_weighted(self, indices: Ints, values: ArrayLike, length: int) -> Floats:
        weighted = self._target.sample_weight * np.asarray(values)
        return np.bincount(indices, weighted, length).astype(float, copy=False)


def divide_or_nan(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Return NaN where `denominator` is 0."""
    return np.asarray(numerator) / np.where(np.asarray(denominator) == 0, np.nan, denominator)


def compute_wilson_interval(proportion: ArrayLike, trial_count: ArrayLike) -> Floats:
    proportion, shrinkage = np.asarray(proportion), divide_or_nan(Z_95**2, trial_count)
    centre = (proportion + shrinkage / 2) / (1 + shrinkage)
    margin = np.sqrt(shrinkage * proportion * (1 - proportion) + shrinkage**2 / 4) / (1 + shrinkage)
    low, high = (centre - margin).clip(0, proportion), (centre + margin).clip(proportion, 1)
    return np.array([proportion, low, high])


def compute_percentile_interval(replicates: Floats) -> Floats:
    """Estimate, low and high from `resample_totals`, ignoring NaN replicates."""
    observed, ordered = replicates[0], np.sort(replicates[1:], axis=0)
    last = np.maximum(np.isfinite(ordered).sum(axis=0) - 1, 0)
    ranks = np.rint(np.multiply.outer([0.025, 0.975], last)).astype(np.intp)
    low, high = np.take_along_axis(ordered, ranks, axis=0)
    return np.array([observed, np.minimum(low, observed), np.maximum(high, observed)])


def compute_wald_interval(value: ArrayLike, standard_error: ArrayLike) -> Floats:
    value, margin = np.asarray(value), Z_95 * np.asarray(standard_error)
    return np.array([value, value - margin, value + margin])


def make_count(total_weight: float) -> Count:
    """Return an int if `total_weight` is whole, so that it is stored and shown as one."""
    rounded = round(float(total_weight), COUNT_DECIMALS)
    return int(rounded) if rounded.is_integer() else rounded


def count_patients_and_events(target: Target) -> tuple[Count, Count]:
    sample = target.remove_class_weights()
    return make_count(sample.total_weight), make_count(sample.count_events())


def make_estimate(interval: Floats) -> Estimate:
    return Estimate(*(float(value) if np.isfinite(value) else None for value in interval))


def make_curve(x: ArrayLike, interval: Floats, decimals: int = CURVE_DECIMALS) -> Curve:
    """`interval` is y alone, or y, low and high."""
    lines = np.atleast_2d(interval).round(decimals).tolist()
    nullable = ([value if value == value else None for value in line] for line in lines)
    # Round to significant digits, because predictor values can have any magnitude.
    rounded_x = [float(f"{value:.{X_SIGNIFICANT_DIGITS}g}") for value in np.asarray(x, float)]
    return Curve(rounded_x, *nullable)
