"""Forward a run's events and emit its overall progress."""

from dataclasses import dataclass

from .events import (
    FINAL_FOLD,
    Event,
    EventCallback,
    NetworkEpoch,
    PanelStarted,
    Progress,
    SearchStep,
)


@dataclass(frozen=True)
class StageSeconds:
    """Single-core seconds: the first four fields per fold, the last two per run."""

    select: float
    tune: float
    fit: float
    panels: float
    intervals: float
    evidence: float

    @property
    def per_model(self) -> float:
        return self.select + self.tune + self.fit + self.panels


MIN_PROGRESS_STEP = 0.01


class ProgressTracker:
    def __init__(
        self,
        emit: EventCallback,
        stages: StageSeconds,
        model_count: int,
        finalization_seconds: float = 0.0,
    ):
        """`finalization_seconds` is the expected runtime after the last model is fitted."""
        self._emit, self._stages = emit, stages
        self._total_seconds = model_count * stages.per_model + finalization_seconds
        self._finalization_seconds = finalization_seconds
        self._completed_seconds: dict[int | str, float] = {}
        self._last_fraction = -1.0

    def __call__(self, event: Event) -> None:
        self._emit(event)
        stages = self._stages
        match event:
            case SearchStep(fold, "select", evaluations, budget):
                message = "Choosing predictors" if evaluations < budget else "Fitting the model"
                seconds = stages.select * evaluations / budget
            case SearchStep(fold, "tune", evaluations, budget):
                message = "Tuning the classifier" if evaluations < budget else "Fitting the model"
                seconds = stages.select + stages.tune * evaluations / budget
            case NetworkEpoch(fold):
                message, seconds = "Training the network", stages.select + stages.tune
            case PanelStarted(fold, index, panel_count):
                message = "Trying fewer tests"
                seconds = stages.per_model - stages.panels * (1 - index / panel_count)
            case _:
                return
        scope = "on all patients" if fold == FINAL_FOLD else f"in fold {fold + 1}"
        self._update_progress(fold, seconds, f"{message} {scope}")

    def complete_fold(self, fold: int) -> None:
        message = "Checking on patients the model had not seen"
        self._update_progress(fold, self._stages.per_model, message)

    def report_finalization(self, fraction: float, message: str) -> None:
        self._update_progress("finalization", fraction * self._finalization_seconds, message)

    def _update_progress(self, key: int | str, seconds: float, message: str) -> None:
        self._completed_seconds[key] = seconds
        fraction = min(1.0, sum(self._completed_seconds.values()) / self._total_seconds)
        # Throttled: concurrent folds would otherwise change the message many times a second.
        if fraction - self._last_fraction >= MIN_PROGRESS_STEP or key == "finalization":
            self._last_fraction = fraction
            self._emit(Progress(fraction, message))
