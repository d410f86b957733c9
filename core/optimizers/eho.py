"""Elephant herding (Wang, Deb and Coelho, 2015)."""

from copy import replace
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from ..arrays import Floats
from .base import Optimizer, Search, Steps, argsort_costs, make_equal_groups, partition_round_robin


@dataclass(frozen=True)
class ElephantHerding(Optimizer):
    """`alpha` and `beta` are the paper's scale factors.

    As published, a matriarch moves to β times the clan's centre, which is the empty mask, and
    separation samples from [0, 2]. `centred` perturbs the matriarch's current position instead,
    and samples from [0, 1].
    """

    label = "Elephant herding"
    summary = "Clans of candidates follow their best member, and the weakest starts afresh."
    chart_note = (
        "In each clan the leader is on the left, others follow her, and the last starts afresh."
    )

    size: int = 20
    clan_count: int = 4
    elite_count: int = 2
    alpha: float = 0.5
    beta: float = 0.1
    noise_std: float = 0.1
    mask_noise_std: float = 0.3
    centred: bool = True

    def published(self) -> Optimizer:
        return replace(self, centred=False)

    def list_groups(self) -> list[tuple[str, int]]:
        return make_equal_groups("Clan", self.size, self.clan_count)

    def run(self, search: Search) -> Steps[NoReturn]:
        positions = search.population(self.size)
        costs = yield positions
        while True:
            elite = argsort_costs(costs)[: self.elite_count]
            saved = positions[elite], costs[elite]
            clans = [
                self.move_clan(search, positions[clan])
                for clan in partition_round_robin(costs, self.clan_count)
            ]
            positions = np.concatenate(clans)
            costs = yield positions
            worst = argsort_costs(costs)[-self.elite_count :]
            positions[worst], costs[worst] = saved

    def move_clan(self, search: Search, clan: Floats) -> Floats:
        """The clan is in rank order: the matriarch first, and the separated member last."""
        matriarch, centre = clan[0], clan.mean(axis=0)
        moved = clan + self.alpha * search.uniform(len(clan)) * (matriarch - clan)
        if self.centred:
            # Without noise, every update is an average and the population collapses.
            std = search.make_step_sizes(self.noise_std, self.mask_noise_std)
            std *= 1 - search.progress
            moved[0] = search.rng.normal(matriarch + self.beta * (centre - matriarch), std)
            moved[-1] = search.uniform(1)
        else:
            moved[0] = self.beta * centre
            moved[-1] = 2 * search.uniform(1)
        return moved.clip(0, 1)
