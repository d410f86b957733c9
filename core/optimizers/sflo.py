"""Shuffled frog leaping (Eusuff and Lansey, 2003)."""

from copy import replace
from dataclasses import dataclass
from itertools import accumulate
from typing import NoReturn

import numpy as np

from ..arrays import Floats
from .base import Optimizer, Search, Steps, make_equal_groups, partition_round_robin, together


@dataclass(frozen=True)
class FrogLeaping(Optimizer):
    """`group_count` is the paper's m, `local_steps` its L and `max_step` its Dmax.

    With the published `step_scale` of 1 no step overshoots its target, so the population can only
    contract towards the centre of the cube.
    """

    label = "Shuffled frog leaping"
    summary = "Candidates work in small groups, where the weakest leaps towards the strongest."
    chart_note = (
        "Only the weakest frog in each group leaps; every few leaps, the groups are shuffled."
    )
    reports_members = True

    size: int = 20
    group_count: int = 4
    local_steps: int = 5
    step_scale: float = 2.0
    max_step: float = 0.5
    max_mask_step: float = 1.0

    def published(self) -> Optimizer:
        return replace(self, step_scale=1.0, max_mask_step=self.max_step)

    def list_groups(self) -> list[tuple[str, int]]:
        return make_equal_groups("Group", self.size, self.group_count)

    def run(self, search: Search) -> Steps[NoReturn]:
        positions = search.population(self.size)
        costs = yield positions
        while True:
            partition = partition_round_robin(costs, self.group_count)
            first_indices = accumulate(map(len, partition[:-1]), initial=0)
            groups = yield from together(
                self.run_local_search(search, positions[members], costs[members], first_index)
                for members, first_index in zip(partition, first_indices, strict=True)
            )
            positions, costs = map(np.concatenate, zip(*groups, strict=True))

    def run_local_search(
        self, search: Search, positions: Floats, costs: Floats, first_index: int = 0
    ) -> Steps[tuple[Floats, Floats]]:
        """Update the group's worst member `local_steps` times."""
        search.report_members(positions, costs, first_index)
        for _ in range(self.local_steps):
            worst, local_best = costs.argmax(), positions[costs.argmin()]
            positions[worst], costs[worst] = yield from self.update_position(
                search, positions[worst], costs[worst], local_best
            )
            search.report_members(positions, costs, first_index)
        return positions, costs

    def update_position(
        self, search: Search, position: Floats, cost: float, local_best: Floats
    ) -> Steps[tuple[Floats, float]]:
        """Try a step towards `local_best`, then the global best; otherwise resample uniformly."""
        limit = search.make_step_sizes(self.max_step, self.max_mask_step)
        for target in (local_best, search.best):
            step = self.step_scale * search.uniform(1) * (target - position)
            candidate = (position + step.clip(-limit, limit)).clip(0, 1)
            [candidate_cost] = yield candidate
            if candidate_cost < cost:
                return candidate[0], candidate_cost
        candidate = search.uniform(1)
        [candidate_cost] = yield candidate
        return candidate[0], candidate_cost
