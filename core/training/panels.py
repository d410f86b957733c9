"""Predictor subsets (panels) of other sizes or costs than the selected subset."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from ..arrays import Floats, Ints
from .selection import SelectionResult
from .subset_constraints import SubsetConstraints

MAX_PANEL_COUNT = 8
MAX_PANEL_SIZE = 40
MAX_PANEL_ROWS = 8000
MAX_IMPROVEMENT_ROUNDS = 3


def list_panel_limits(constraints: SubsetConstraints) -> Sequence[float]:
    """Cost limits if the tests have costs, and otherwise sizes."""
    return list_panel_costs(constraints) if constraints.has_costs else list_panel_sizes(constraints)


def select_panels(
    selection: SelectionResult, constraints: SubsetConstraints, limits: Sequence[float]
) -> list[Ints]:
    """Return the predictor indices for each of `list_panel_limits`."""
    if constraints.has_costs:
        return [select_panel_by_cost(selection, constraints, limit) for limit in limits]
    return select_panels_by_size(selection, constraints, [int(limit) for limit in limits])


def list_panel_costs(constraints: SubsetConstraints) -> list[float]:
    """The running totals of the tests, cheapest first, thinned to near-geometric spacing."""
    entry_costs = constraints.compute_entry_costs()
    is_optional = ~np.isin(
        constraints.test_indices, constraints.test_indices[constraints.is_forced]
    )
    tests = np.unique(constraints.test_indices[is_optional & constraints.find_affordable()])
    prices = np.sort(constraints.test_costs[tests])
    base = constraints.compute_costs(constraints.is_forced[None])[0]
    max_total = base + prices[-min(constraints.max_features, MAX_PANEL_SIZE) :].sum()
    totals = np.append(entry_costs.min(), base + prices.cumsum())
    totals = totals.clip(max=min(max_total, constraints.max_cost))
    limits = np.unique([float(f"{total:.14g}") for total in totals])
    positions = np.log1p(limits / limits[limits > 0].min(initial=np.inf))
    kept = {0, len(limits) - 1}
    while len(kept) < min(MAX_PANEL_COUNT, len(limits)):
        kept.add(int(np.abs(positions[:, None] - positions[list(kept)]).min(axis=1).argmax()))
    return limits[sorted(kept)].tolist()


def select_panel_by_cost(
    selection: SelectionResult, constraints: SubsetConstraints, max_cost: float
) -> Ints:
    """Search locally for the lowest loss among the subsets that cost at most `max_cost`.

    A candidate is an order of predictors, each of which is taken if it fits in what is left.
    """
    screened, constraints = selection.screened_indices, constraints.limit_cost(max_cost)
    if not constraints.find_affordable()[screened].any():
        is_affordable = constraints.find_affordable()
        return np.where(is_affordable, selection.importance, -np.inf).argmax(keepdims=True)
    constraints, importance = constraints.take_features(screened), selection.importance[screened]
    prices = constraints.test_costs[constraints.test_indices]
    value = importance / np.maximum(prices, 1e-9 * (prices.max() or 1))
    is_selected = np.isin(screened, selection.selected_indices)
    one_hot = np.eye(len(screened))

    def convert_to_positions(scores: Floats) -> Floats:
        return 1 - scores.argsort(axis=1, kind="stable")[:, ::-1].argsort(axis=1) / (
            2 * len(screened)
        )

    candidates = np.array([importance, value, importance + is_selected * np.ptp(importance)])
    best_loss, best_mask = np.inf, is_selected
    for _ in range(1 + MAX_IMPROVEMENT_ROUNDS):
        positions = convert_to_positions(candidates)
        masks = constraints.decode(positions)
        losses = selection.loss(masks)
        if losses[index := int(losses.argmin())] >= best_loss:
            break
        best_loss, best_mask = losses[index], masks[index]
        # Move each predictor in turn: to the end if it is in the panel, and else to the front.
        candidates = positions[index] + best_mask + one_hot * np.where(best_mask, -2, 2)
    return screened[best_mask]


def select_panels_by_size(
    selection: SelectionResult, constraints: SubsetConstraints, sizes: Sequence[int]
) -> list[Ints]:
    """Nested panels. The limit on cost can leave one smaller than its size."""
    ranks = np.argsort(_rank_features(selection, constraints))
    positions = 1 - ranks[None] / (2 * len(ranks))
    return [
        np.flatnonzero(replace(constraints, max_features=size).decode(positions)[0])
        for size in sizes
    ]


def list_panel_sizes(constraints: SubsetConstraints) -> list[int]:
    """Geometrically spaced sizes, denser at small sizes where each predictor matters most."""
    min_size = max(1, int(constraints.is_forced.sum()))
    max_size = max(min_size, min(constraints.max_features, MAX_PANEL_SIZE))
    if max_size - min_size < MAX_PANEL_COUNT:
        return list(range(min_size, max_size + 1))
    offsets = (
        np.geomspace(1, max_size - min_size - MAX_PANEL_COUNT + 2, MAX_PANEL_COUNT).round() - 1
    )
    return (min_size + np.arange(MAX_PANEL_COUNT) + offsets.astype(int)).tolist()


def _rank_features(selection: SelectionResult, constraints: SubsetConstraints) -> Ints:
    """Return a ranking whose first k predictors are the panel of size k.

    Selected predictors come first, in reverse order of backward elimination. The rest follow,
    ordered by the cost of the subset with each one added.
    """
    screened = selection.screened_indices
    is_selected = np.isin(screened, selection.selected_indices)
    is_forced = constraints.is_forced[screened]
    one_hot = np.eye(len(screened), dtype=bool)

    remaining, eliminated = is_selected.copy(), []
    while remaining.sum() > max(1, int(is_forced.sum())):
        removable = np.flatnonzero(remaining & ~is_forced)
        # Eliminate 20% per step: low ranks matter little and are expensive to evaluate.
        removal_order = np.argsort(selection.cost(remaining & ~one_hot[removable]), kind="stable")
        removed = removable[removal_order[: max(1, len(removable) // 5)]]
        remaining[removed] = False
        eliminated += removed.tolist()

    unselected = np.flatnonzero(~is_selected)
    if len(unselected):
        unselected = unselected[
            np.argsort(selection.cost(is_selected | one_hot[unselected]), kind="stable")
        ]
    ranked = screened[[*np.flatnonzero(remaining), *reversed(eliminated), *unselected]]
    by_importance = np.argsort(-selection.importance, kind="stable")
    return np.concatenate([ranked, by_importance[~np.isin(by_importance, ranked)]])
