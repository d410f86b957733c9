"""Gravitational search (Rashedi, Nezamabadi-pour and Saryazdi, 2009)."""

from copy import replace
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from ..arrays import Floats
from .base import Optimizer, Search, Steps, apply_velocities, argsort_costs


def compute_masses(costs: Floats) -> Floats:
    """Masses that sum to 1: largest for the lowest cost, and zero for the highest."""
    margin = costs.max() - costs if np.ptp(costs) > 0 else np.ones_like(costs)
    return margin / margin.sum()


def compute_acceleration(
    positions: Floats, costs: Floats, k_best: int, rng: np.random.Generator
) -> Floats:
    """Each agent's acceleration towards the heaviest agents, for a gravity of 1."""
    heaviest = argsort_costs(costs)[:k_best]
    offsets = positions[heaviest] - positions[:, None]
    strength = compute_masses(costs)[heaviest] / (np.linalg.norm(offsets, axis=2) + 1e-12)
    return np.einsum("ij,ijk->ik", strength, rng.random(offsets.shape) * offsets)


@dataclass(frozen=True)
class GravitationalSearch(Optimizer):
    """`gravity` is the paper's G0 and `decay` its α.

    Gravity is a step length, so the published 100 overshoots a unit cube. By default it is half
    the cube's diagonal.
    """

    label = "Gravitational search"
    summary = "Better candidates are heavier, and pull the others towards them."
    chart_note = "All the masses swing widely at first, then take smaller steps as gravity fades."

    size: int = 20
    gravity: float | None = None
    decay: float = 5.0
    mask_step_scale: float = 8.0
    flips: float = 0.25

    def published(self) -> Optimizer:
        return replace(self, gravity=100.0, decay=20.0, mask_step_scale=1.0, flips=0.0)

    def list_groups(self) -> list[tuple[str, int]]:
        return [("Masses", self.size)]

    def run(self, search: Search) -> Steps[NoReturn]:
        initial_gravity = 0.5 * search.dimensions**0.5 if self.gravity is None else self.gravity
        step_scale = search.make_step_sizes(1, self.mask_step_scale)
        positions = search.population(self.size)
        velocities = np.zeros_like(positions)
        while True:
            costs = yield positions
            gravity = step_scale * initial_gravity * np.exp(-self.decay * search.progress)
            k_best = max(1, round(self.size * (1 - 0.98 * search.progress)))
            acceleration = gravity * compute_acceleration(positions, costs, k_best, search.rng)
            velocities = search.uniform(self.size) * velocities + acceleration
            positions, velocities = apply_velocities(positions, velocities)
            positions = search.flip_bits(positions, self.flips)
