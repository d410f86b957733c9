"""Particle swarm optimisation (Kennedy and Eberhart, 1995)."""

from copy import replace
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from .base import Optimizer, Search, Steps, apply_velocities


@dataclass(frozen=True)
class ParticleSwarm(Optimizer):
    """`cognitive_weight` and `social_weight` are the paper's c1 and c2; inertia is w."""

    label = "Particle swarm"
    summary = "Each candidate is drawn towards its own best find and the best of the whole swarm."
    chart_note = "All the particles move at once, and drift together towards the best found."

    size: int = 20
    cognitive_weight: float = 2.0
    social_weight: float = 2.0
    initial_inertia: float = 0.9
    final_inertia: float = 0.4
    max_speed: float = 0.2
    max_mask_speed: float = 0.35
    flips: float = 0.25

    def published(self) -> Optimizer:
        return replace(self, max_mask_speed=self.max_speed, flips=0.0)

    def list_groups(self) -> list[tuple[str, int]]:
        return [("Particles", self.size)]

    def run(self, search: Search) -> Steps[NoReturn]:
        limit = search.make_step_sizes(self.max_speed, self.max_mask_speed)
        positions = search.population(self.size)
        velocities = np.zeros_like(positions)
        personal_best, best_costs = positions.copy(), np.full(self.size, np.inf)
        while True:
            costs = yield positions
            improved = costs < best_costs
            personal_best[improved], best_costs[improved] = positions[improved], costs[improved]
            inertia_decay = (self.initial_inertia - self.final_inertia) * search.progress
            velocities = (
                (self.initial_inertia - inertia_decay) * velocities
                + self.cognitive_weight * search.uniform(self.size) * (personal_best - positions)
                + self.social_weight * search.uniform(self.size) * (search.best - positions)
            )
            positions, velocities = apply_velocities(positions, velocities.clip(-limit, limit))
            positions = search.flip_bits(positions, self.flips)
