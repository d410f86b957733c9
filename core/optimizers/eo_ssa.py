"""Squirrel search (Jain, Singh and Rani, 2019) with elite opposition (Wu, Zhou and Lu, 2017)."""

from copy import replace
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from ..arrays import Floats
from .base import Optimizer, Search, Steps, argsort_costs


def sample_glide_distances(count: int, rng: np.random.Generator) -> Floats:
    """The paper's dg. Air density, speed and wing area cancel between lift and drag."""
    height, scale, drag = 8, 18, 0.6
    lift = rng.uniform(0.675, 1.5, (count, 1))
    return height * lift / (scale * drag)


def sample_levy_steps(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Mantegna's heavy-tailed steps for β = 1.5, whose σ is 0.6966."""
    return 0.01 * 0.6966 * rng.normal(size=shape) / np.abs(rng.normal(size=shape)) ** (1 / 1.5)


def reflect_positions(positions: Floats) -> Floats:
    return 1 - np.abs(1 - np.abs(positions) % 2)


@dataclass(frozen=True)
class SquirrelSearch(Optimizer):
    """`predator_probability` is the paper's Pdp and `gliding_constant` its Gc.

    The published relocation and opposition are biased towards zero, which is the empty mask.
    `centred` makes them relative to the current position and the population's midpoint.
    """

    label = "Elite-opposition squirrel search"
    summary = "Candidates glide towards the best few, whose opposites are tried as well."
    chart_note = (
        "Squirrels glide towards the leaders on the left, while opposites test the far side."
    )
    reports_members = True

    size: int = 20
    acorn_count: int = 3
    elite_count: int = 2
    predator_probability: float = 0.1
    gliding_constant: float = 1.9
    flips: float = 0.75
    centred: bool = True

    def published(self) -> Optimizer:
        return replace(self, centred=False, flips=0.0)

    def list_groups(self) -> list[tuple[str, int]]:
        leaders = self.acorn_count + 1
        gliders = self.size - leaders
        return [("Leaders", leaders), ("Gliders", gliders), ("Opposites", self.elite_count)]

    def run(self, search: Search) -> Steps[NoReturn]:
        positions = search.population(self.size)
        costs = yield positions
        while True:
            survivors = argsort_costs(costs)[: self.size]
            positions, costs = positions[survivors], costs[survivors]
            positions[1:] = search.flip_bits(self.update_positions(search, positions), self.flips)
            costs[1:] = yield positions[1:]
            search.report_members(positions, costs)
            opposites = self.sample_opposites(search, positions[argsort_costs(costs)])
            costs = np.concatenate([costs, (yield opposites)])
            positions = np.concatenate([positions, opposites])
            search.report_members(positions, costs)

    def update_positions(self, search: Search, ranked: Floats) -> Floats:
        """New positions for all but the best member (the paper's hickory tree)."""
        rng, best, others = search.rng, ranked[0], ranked[1:]
        count = len(others)
        targets_acorn = (rng.random(count) < 0.5) & (np.arange(count) >= self.acorn_count)
        targets = ranked[targets_acorn * rng.integers(1, self.acorn_count + 1, count)]
        glides = sample_glide_distances(count, rng) * self.gliding_constant
        moved = others + glides * (targets - others)
        has_predator = rng.random(count) < self.predator_probability
        moved = self.apply_bounds(np.where(has_predator[:, None], search.uniform(count), moved))
        season = np.linalg.norm(moved[: self.acorn_count] - best, axis=1).mean()
        if season < 1e-5 / 365 ** (2.5 * search.progress):
            relocated = targets_acorn & ~has_predator
            origin = moved[relocated] if self.centred else np.zeros_like(moved[relocated])
            moved[relocated] = self.apply_bounds(origin + sample_levy_steps(origin.shape, rng))
        return moved

    def apply_bounds(self, positions: Floats) -> Floats:
        # Glides overshoot often, so clipping concentrates coordinates at the bounds.
        return reflect_positions(positions) if self.centred else positions.clip(0, 1)

    def sample_opposites(self, search: Search, ranked: Floats) -> Floats:
        """Opposite points of the elite members, inside the population's bounding box."""
        low, high = ranked.min(axis=0), ranked.max(axis=0)
        if self.centred:
            centre = (low + high) / 2
            fraction = search.rng.random((self.elite_count, 1))
            mirrored = centre + fraction * (centre - ranked[: self.elite_count])
        else:
            mirrored = search.rng.random((self.size, 1)) * (low + high) - ranked[0]
        redrawn = low + (high - low) * search.uniform(len(mirrored))
        return np.where((mirrored < low) | (mirrored > high), redrawn, mirrored)
