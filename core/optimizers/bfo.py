"""Bacterial foraging (Passino, 2002)."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import numpy as np

from ..arrays import Floats
from .base import Optimizer, Search, Steps, argsort_costs, together

# The published signal constants assume a 30 x 30 domain, whose squared diagonal this is.
_SQUARED_DIAGONAL = 1800


def compute_swarming_cost(colony: Floats, strength: float, cell: Floats) -> float:
    """The paper's Jcc: long-range attraction and short-range repulsion between cells."""
    distances = _SQUARED_DIAGONAL / len(cell) * np.square(colony - cell).sum(axis=1)
    return strength * 0.1 * (np.exp(-10 * distances) - np.exp(-0.2 * distances)).sum() / len(colony)


@dataclass(frozen=True)
class BacterialForaging(Optimizer):
    """In the paper `size` is S, `chemotaxis_steps` Nc, `max_swims` Ns, `generations` Nre,
    `dispersal_probability` Ped and `step_size` C. Its values need far over 1,000 evaluations.
    """

    label = "Bacterial foraging"
    summary = "Candidates keep moving while they improve; the fittest divide and the rest die."
    chart_note = (
        "Each bacterium tries a small change; then the fitter half divides and replaces the rest."
    )
    reports_members = True

    size: int = 10
    chemotaxis_steps: int = 5
    max_swims: int = 4
    generations: int = 2
    dispersal_probability: float = 0.25
    step_size: float = 0.1
    mask_chemotaxis_steps: int = 1  # Swims seldom improve a mask; reproduction does.
    flips: float = 0.5

    def published(self) -> Optimizer:
        return replace(
            self, size=50, chemotaxis_steps=100, mask_chemotaxis_steps=100, generations=4, flips=0.0
        )

    def list_groups(self) -> list[tuple[str, int]]:
        return [("Fitter half", self.size // 2), ("Their copies", self.size - self.size // 2)]

    def run(self, search: Search) -> Steps[NoReturn]:
        step_count = self.mask_chemotaxis_steps if search.binary.any() else self.chemotaxis_steps
        cells = search.population(self.size)
        costs = yield cells
        while True:
            for _ in range(self.generations):
                health = np.zeros(self.size)
                for _ in range(step_count):
                    cells, costs, total_cost = yield from self.run_chemotaxis(search, cells, costs)
                    health += total_cost
                parents = np.resize(argsort_costs(health)[: self.size // 2], self.size)
                cells, costs = cells[parents], costs[parents]
                search.report_members(cells, costs)
            dispersed = np.flatnonzero(search.rng.random(self.size) < self.dispersal_probability)
            if len(dispersed):
                cells[dispersed] = search.uniform(len(dispersed))
                costs[dispersed] = yield cells[dispersed]
                search.report_members(cells, costs)

    def run_chemotaxis(self, search: Search, cells: Floats, costs: Floats) -> Steps[list[Floats]]:
        """One tumble and swim per cell. Returns the cells, their costs and J."""
        directions = 2 * search.uniform(len(cells)) - 1
        steps = self.step_size * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        # A step that flips many bits at once rarely lowers the cost.
        steps += search.flip_bits(cells, self.flips) - cells
        # Scaled by the range of costs, or Jcc would dominate an error rate.
        swarming_cost = partial(compute_swarming_cost, cells, np.ptp(costs))
        results = yield from together(
            self.run_swim(search, index, cell, cost, step, swarming_cost)
            for index, (cell, cost, step) in enumerate(zip(cells, costs, steps, strict=True))
        )
        return [np.array(values) for values in zip(*results, strict=True)]

    def run_swim(
        self,
        search: Search,
        index: int,
        cell: Floats,
        cost: float,
        step: Floats,
        swarming_cost: Callable[[Floats], float],
    ) -> Steps[tuple[Floats, float, float]]:
        """Repeat `step` while J (cost plus swarming cost) decreases."""
        total_cost = cost + swarming_cost(cell)
        for _ in range(1 + self.max_swims):
            cell, previous = (cell + step).clip(0, 1), total_cost
            [cost] = yield cell[None]
            search.report_members(cell[None], np.array([cost]), index)
            total_cost = cost + swarming_cost(cell)
            if total_cost >= previous:
                break
        return cell, cost, total_cost
