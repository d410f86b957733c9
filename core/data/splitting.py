"""Stratified folds, subsamples and bootstrap resamples that keep each group whole."""

import numpy as np

from ..arrays import Bools, Ints
from .target import Target


def count_minority_groups(target: Target, groups: Ints) -> int:
    """The number of groups with nonzero weight in the smaller class."""
    strata, has_weight = target.get_strata(), target.sample_weight > 0
    return min(len(np.unique(groups[has_weight & (strata == label)])) for label in (0, 1))


def assign_folds(target: Target, groups: Ints, fold_count: int, rng: np.random.Generator) -> Ints:
    """Assign each row a fold in range(fold_count), stratified by `target` and grouped by `groups`.

    Groups are shuffled, sorted by outcome and weight, and assigned round-robin. scikit-learn's
    StratifiedGroupKFold does the same job with a Python loop that takes seconds on large tables.
    """
    group_of_row = np.unique(groups, return_inverse=True)[1]
    # Rounded, so that groups of similar weight tie and the shuffle decides their order.
    sizes = np.bincount(group_of_row, target.sample_weight).round()
    strata = target.get_strata()
    has_event = np.bincount(group_of_row, weights=strata) > 0
    has_non_event = np.bincount(group_of_row, weights=1 - strata) > 0
    order = np.lexsort((rng.permutation(len(sizes)), sizes, ~has_non_event, has_event))
    fold_of_group = np.empty(len(sizes), dtype=np.intp)
    fold_of_group[order] = np.arange(len(sizes)) % fold_count
    return fold_of_group[group_of_row]


def sample_stratified_indices(
    target: Target, groups: Ints, max_rows: int, rng: np.random.Generator
) -> Ints:
    """Return the indices of about `max_rows` rows, in whole groups and stratified by `target`."""
    if len(target) <= max_rows:
        return np.arange(len(target))
    group_count = len(np.unique(groups))
    selected_folds = np.linspace(
        0, group_count - 1, max(2, group_count * max_rows // len(target))
    ).round()
    return np.flatnonzero(np.isin(assign_folds(target, groups, group_count, rng), selected_folds))


def sample_bootstrap_indices(groups: Ints, rng: np.random.Generator) -> Ints:
    """Return the row indices of a bootstrap resample of whole groups."""
    distinct, group_of_row = np.unique(groups, return_inverse=True)
    draw_counts = np.bincount(
        rng.integers(len(distinct), size=len(distinct)), minlength=len(distinct)
    )
    return np.repeat(np.arange(len(groups)), draw_counts[group_of_row])


def sample_two_class_bootstrap(
    target: Target, groups: Ints, rng: np.random.Generator, min_groups: int = 1
) -> Ints:
    """Return bootstrap indices with at least `min_groups` distinct groups in each class."""
    while True:
        indices = sample_bootstrap_indices(groups, rng)
        if count_minority_groups(target.take_rows(indices), groups[indices]) >= min_groups:
            return indices


def make_test_masks(
    target: Target, groups: Ints, fold_count: int, rng: np.random.Generator
) -> list[Bools]:
    """Return each fold's test mask; fewer than `fold_count` if a class has too few groups."""
    folds = assign_folds(
        target, groups, max(2, min(fold_count, count_minority_groups(target, groups))), rng
    )
    return [folds == fold for fold in np.unique(folds)]
