"""Runs any optimiser: enforces the budget, tracks the best position and penalises failures."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats
from ..errors import RiskSwarmError
from .base import Optimizer, Search

# Above any error rate. Raised during a run to exceed every finite cost so far.
FAILED_COST = 2.0


class OptimizationResult(NamedTuple):
    position: Floats
    cost: float


def minimise(
    optimizer: Optimizer,
    cost: Callable[[Floats], Floats],
    dimensions: int,
    budget: int,
    rng: np.random.Generator,
    *,
    start: Floats | None = None,
    on_step: Callable[[int, float, Floats], None] | None = None,
    binary: Bools | None = None,
    on_population: Callable[[Search], None] | None = None,
) -> OptimizationResult:
    """Evaluate exactly `budget` positions in the unit cube and return the best.

    `cost` maps positions (candidates, dimensions) to costs (candidates,), with NaN for a failure.
    `start` replaces the first members of the population. `binary` marks the coordinates that are
    thresholded at 0.5. After each batch, `on_step` is given the number of evaluations so far, the
    best cost so far and the batch's positions. `on_population` is given the state once the
    optimiser has responded to the batch, and must not change it.
    """
    if budget < 1:
        raise RiskSwarmError(f"The search budget must be at least 1, not {budget}.")
    search = Search(
        rng,
        budget,
        binary=np.zeros(dimensions, dtype=bool) if binary is None else binary,
        start=np.empty((0, dimensions)) if start is None else start,
        best=np.full(dimensions, np.nan),
    )
    steps = optimizer.run(search)
    positions = next(steps)
    search.best = positions[0].copy()
    failed_cost = FAILED_COST
    while True:
        positions = positions[: budget - search.evaluations]
        costs = np.array(cost(positions), dtype=float)
        failed = ~np.isfinite(costs)
        failed_cost = max(failed_cost, costs.max(initial=0, where=~failed) + 1)
        costs[failed] = failed_cost
        best_index = costs.argmin()
        if not failed[best_index] and costs[best_index] < search.best_cost:
            search.best, search.best_cost = positions[best_index].copy(), float(costs[best_index])
        if not (optimizer.reports_members and search.members):
            search.report_members(positions, costs)
        search.evaluations += len(positions)
        best = OptimizationResult(search.best, float(min(search.best_cost, failed_cost)))
        if on_step is not None:
            on_step(search.evaluations, best.cost, positions)
        if search.evaluations < budget:
            positions = steps.send(costs)
        if on_population is not None:
            on_population(search)
        if search.evaluations == budget:
            return best
