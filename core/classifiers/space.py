"""Ranges of hyperparameters, each decoded from one coordinate of the unit cube."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Linear:
    low: float
    high: float

    def decode(self, position: float) -> float:
        return self.low + position * (self.high - self.low)


@dataclass(frozen=True)
class Log:
    low: float
    high: float

    def decode(self, position: float) -> float:
        return self.low * (self.high / self.low) ** position


@dataclass(frozen=True)
class Choice:
    options: tuple[float, ...]

    def decode(self, position: float) -> float:
        return self.options[min(len(self.options) - 1, int(len(self.options) * position))]


type Dimension = Linear | Log | Choice
