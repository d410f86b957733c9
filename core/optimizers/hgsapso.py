"""The hybrid of gravitational search and particle swarm (Mirjalili and Hashim, 2010)."""

from copy import replace
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from .base import Optimizer, Search, Steps, apply_velocities
from .gsa import compute_acceleration


@dataclass(frozen=True)
class GravitationalSwarm(Optimizer):
    """`gravity` is G0, `decay` is α, and the two weights are c1′ and c2′."""

    label = "Hybrid gravitational swarm"
    summary = "Candidates attract one another by merit, and all are drawn to the best so far."
    chart_note = "The particles rush to the best found, then keep trying small changes to it."

    size: int = 20
    gravity: float = 1.0
    decay: float = 20.0
    gravity_weight: float = 0.5
    social_weight: float = 1.5
    flips: float = 0.75

    def published(self) -> Optimizer:
        return replace(self, flips=0.0)

    def list_groups(self) -> list[tuple[str, int]]:
        return [("Particles", self.size)]

    def run(self, search: Search) -> Steps[NoReturn]:
        positions = search.population(self.size)
        velocities = np.zeros_like(positions)
        while True:
            costs = yield positions
            gravity = self.gravity * np.exp(-self.decay * search.progress)
            acceleration = gravity * compute_acceleration(positions, costs, self.size, search.rng)
            velocities = (
                search.uniform(self.size) * velocities
                + self.gravity_weight * search.uniform(self.size) * acceleration
                + self.social_weight * search.uniform(self.size) * (search.best - positions)
            )
            positions, velocities = apply_velocities(positions, velocities)
            positions = search.flip_bits(positions, self.flips)
