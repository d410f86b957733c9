"""The outcome of each row, with its sample weight and optional follow-up time."""

from copy import replace
from dataclasses import dataclass

import numpy as np
from msgspec import UNSET, UnsetType
from numpy.typing import ArrayLike

from ..arrays import Bools, Floats, Ints, log_loss
from ..errors import RiskSwarmError

NO_EVENT, EVENT, COMPETING_EVENT = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Target:
    """Arrays have shape (rows,). Build one from unchecked input with `make_target`."""

    labels: Ints  # NO_EVENT, EVENT or COMPETING_EVENT.
    sample_weight: Floats  # A row of weight k counts as k rows; weight 0 has no effect.
    times: Floats | None = None
    # The factors of non-events and of events that `weight_to_prevalence` put in `sample_weight`.
    class_weights: tuple[float, float] = (1.0, 1.0)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_event(self) -> Bools:
        return self.labels == EVENT

    @property
    def is_weighted(self) -> bool:
        return bool((self.sample_weight != 1).any())

    @property
    def optional_weight(self) -> Floats | None:
        """`sample_weight`, or None for unit weights, which selects a solver's faster path."""
        return self.sample_weight if self.is_weighted else None

    @property
    def total_weight(self) -> float:
        return float(self.sample_weight.sum())

    @property
    def event_rate(self) -> float:
        return self.count_events() / self.total_weight

    def compute_log_loss(self, log_odds: Floats) -> Floats:
        """The weighted mean log loss of `log_odds`, whose last axis is the rows."""
        return log_loss(self.is_event.astype(np.intp), log_odds, self.sample_weight)

    def count_events(self) -> float:
        """The total weight of the rows with the event."""
        return float(self.sample_weight @ self.is_event)

    def weight_to_prevalence(self, prevalence: float | UnsetType) -> Target:
        """Weight each class so that the event rate is `prevalence`, at the same total weight."""
        if prevalence is UNSET:
            return self
        sample = self.remove_class_weights()
        factors = (1 - prevalence) / (1 - sample.event_rate), prevalence / sample.event_rate
        weight = sample.sample_weight * np.take(factors, self.is_event)
        return replace(self, sample_weight=weight, class_weights=factors)

    def remove_class_weights(self) -> Target:
        """Return the target whose weights count patients."""
        if self.class_weights == (1, 1):
            return self
        weight = (self.sample_weight / np.take(self.class_weights, self.is_event)).round(12)
        return Target(self.labels, weight, self.times)

    def get_strata(self) -> Ints:
        """The classes that splits and subsamples keep in proportion."""
        return self.is_event.astype(np.intp)

    def take_rows(self, indices: Ints | Bools) -> Target:
        times = None if self.times is None else self.times[indices]
        return Target(self.labels[indices], self.sample_weight[indices], times, self.class_weights)


def make_target(
    labels: ArrayLike, sample_weight: ArrayLike | None = None, times: ArrayLike | None = None
) -> Target:
    labels = np.asarray(labels)
    if labels.ndim != 1 or not np.isin(labels, (NO_EVENT, EVENT, COMPETING_EVENT)).all():
        raise RiskSwarmError("labels must be a one-dimensional array of the values 0, 1 and 2.")

    def validate_array(name: str, values: ArrayLike) -> Floats:
        array = np.asarray(values, dtype=float)
        if array.shape != (len(labels),):
            raise RiskSwarmError(f"{name} has shape {array.shape}; expected {(len(labels),)}.")
        if not (np.isfinite(array) & (array >= 0)).all():
            raise RiskSwarmError(f"{name} must be finite and non-negative.")
        return array

    return Target(
        labels.astype(np.intp),
        np.ones(len(labels))
        if sample_weight is None
        else validate_array("sample_weight", sample_weight),
        None if times is None else validate_array("times", times),
    )
