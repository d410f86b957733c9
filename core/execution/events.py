"""Events that a run emits. They contain summaries, never patient-level values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ..classifiers.base import EpochMetrics
from ..evidence.results import Curve, Estimate
from ..model.development_history import SwarmHistory

FINAL_FOLD = -1  # The `fold` of the model that is developed on all patients.


@dataclass(frozen=True)
class RunStarted:
    fold_count: int
    predictors: list[str]


@dataclass(frozen=True)
class SearchStep:
    fold: int
    stage: Literal["select", "tune"]
    evaluation_count: int
    budget: int
    best_cost: float  # The search objective on training rows, not a performance estimate.
    swarm: SwarmHistory | None = None  # The part since the search's previous step.


@dataclass(frozen=True)
class NetworkEpoch:
    fold: int
    epoch: EpochMetrics


@dataclass(frozen=True)
class PanelStarted:
    """Emitted after the fold's main model is fitted, before each of its panels."""

    fold: int
    index: int
    panel_count: int


@dataclass(frozen=True)
class FoldValidated:
    """The ROC curves pooled over the folds completed so far."""

    fold: int
    patient_count: int
    auc: Estimate
    roc: Curve
    baseline_auc: Estimate
    baseline_roc: Curve


@dataclass(frozen=True)
class Progress:
    fraction: float
    message: str


type Event = RunStarted | SearchStep | NetworkEpoch | PanelStarted | FoldValidated | Progress

# An exception raised by the callback, such as a cancellation, stops the run and propagates.
type EventCallback = Callable[[Event], None]


def discard_event(event: Event) -> None:
    """The default, no-op event callback."""
