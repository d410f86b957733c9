"""Uniform random search: the baseline for the other optimisers."""

from dataclasses import dataclass
from typing import NoReturn

from .base import Optimizer, Search, Steps


@dataclass(frozen=True)
class RandomSearch(Optimizer):
    label = "Random search"
    summary = "Tries combinations at random, as a yardstick for the other methods."
    chart_note = "Every candidate is drawn afresh, so the pattern never settles."

    size: int = 20

    def list_groups(self) -> list[tuple[str, int]]:
        return [("Random draws", self.size)]

    def run(self, search: Search) -> Steps[NoReturn]:
        yield search.population(self.size)
        while True:
            yield search.uniform(self.size)
