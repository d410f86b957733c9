"""The optimiser interface: a generator that yields positions and is sent their costs."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from typing import ClassVar, NoReturn

import numpy as np

from ..arrays import Bools, Floats, Ints

# Yields positions (candidates, dimensions), is sent costs (candidates,), and returns a Result.
type Steps[Result] = Generator[Floats, Floats, Result]


@dataclass
class Search:
    """The state of one run. The driver updates it after each batch."""

    rng: np.random.Generator
    budget: int
    binary: Bools  # (dimensions,); the coordinates that are thresholded at 0.5.
    start: Floats  # (any number, dimensions); the first members of the population.
    best: Floats  # (dimensions,); the best position ever evaluated.
    best_cost: float = np.inf
    evaluations: int = 0
    # Member index -> (position, cost). For display only: no optimiser reads it.
    members: dict[int, tuple[Floats, float]] = field(default_factory=dict)

    @property
    def dimensions(self) -> int:
        return len(self.binary)

    @property
    def progress(self) -> float:
        """The fraction of the budget that has been used."""
        return self.evaluations / self.budget

    def report_members(self, positions: Floats, costs: Floats, first_index: int = 0) -> None:
        """Update consecutive `members`, starting at `first_index`."""
        members = zip(positions.copy(), costs.tolist(), strict=True)
        self.members.update(enumerate(members, first_index))

    def uniform(self, count: int) -> Floats:
        return self.rng.random((count, self.dimensions))

    def population(self, size: int) -> Floats:
        positions = self.uniform(size)
        positions[: len(self.start)] = self.start[:size]
        return positions

    def make_step_sizes(self, continuous: float, binary: float) -> Floats:
        """One per coordinate. Masks need longer steps, as only crossing 0.5 changes anything."""
        return np.where(self.binary, binary, continuous)

    def flip_bits(self, positions: Floats, flips: float) -> Floats:
        """Mirror an average of `flips` binary coordinates in each position.

        Once a population converges on a bit, no attraction between its members can change it again.
        """
        if flips == 0 or not self.binary.any():
            return positions
        probability = self.binary * (flips / np.count_nonzero(self.binary))
        return np.where(self.uniform(len(positions)) < probability, 1 - positions, positions)


class Optimizer(ABC):
    label: ClassVar[str]
    summary: ClassVar[str]  # One plain sentence for a clinician.
    # One sentence on how the search looks in the swarm chart, where each member is a column.
    chart_note: ClassVar[str] = ""
    # True if `run` calls `search.report_members`. Otherwise each batch is the population.
    reports_members: ClassVar[bool] = False

    @abstractmethod
    def run(self, search: Search) -> Steps[NoReturn]:
        """Yield positions indefinitely; the driver stops when the budget is exhausted."""

    def list_groups(self) -> list[tuple[str, int]]:
        """The label and size of each run of consecutive members, for the swarm chart."""
        return []

    def published(self) -> Optimizer:
        """The algorithm without our corrections: a negative control for the bias tests."""
        return self


def apply_velocities(positions: Floats, velocities: Floats) -> tuple[Floats, Floats]:
    """Take one step. An out-of-bounds coordinate is clipped and its velocity is zeroed."""
    unbounded = positions + velocities
    bounded = unbounded.clip(0, 1)
    return bounded, np.where(bounded == unbounded, velocities, 0)


def argsort_costs(costs: Floats) -> Ints:
    """Indices from best to worst. The sort is stable, so a seed reproduces on any CPU."""
    return np.argsort(costs, kind="stable")


def partition_round_robin(costs: Floats, group_count: int) -> list[Ints]:
    """Assign indices to groups round-robin by ascending cost, so each group is in rank order."""
    order = argsort_costs(costs)
    return [order[offset::group_count] for offset in range(group_count)]


def make_equal_groups(label: str, size: int, group_count: int) -> list[tuple[str, int]]:
    """Numbered labels for the groups of `partition_round_robin`, with their sizes."""
    sizes = (len(range(offset, size, group_count)) for offset in range(group_count))
    return [(f"{label} {number}", count) for number, count in enumerate(sizes, start=1)]


def together[Result](members: Iterable[Steps[Result]]) -> Steps[list[Result]]:
    """Advance independent generators in lockstep, so their requests are scored as one batch."""
    running = dict(enumerate(members))
    requests = {index: next(member) for index, member in running.items()}
    results: dict[int, Result] = {}
    while requests:
        costs = yield np.concatenate(list(requests.values()))
        for index, request in list(requests.items()):
            response, costs = costs[: len(request)], costs[len(request) :]
            try:
                requests[index] = running[index].send(response)
            except StopIteration as stop:
                results[index] = stop.value
                del requests[index]
    return [results[index] for index in running]
