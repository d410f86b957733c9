"""The status, progress and result of a queued job."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

lazy from ..execution.events import Event

type JobStatus = Literal["queued", "running", "done", "failed", "cancelled"]


@dataclass(eq=False, repr=False)  # A repr would expose patient data in `result`.
class Job:
    """The queue's thread writes the fields, `status` last; any thread may read them."""

    title: str
    expected_seconds: float | None
    _cancel: Callable[[Job], None]
    token: str = field(default_factory=secrets.token_hex)
    status: JobStatus = "queued"
    queue_position: int = 0  # While it is queued: 1 if it is next.
    events: list[Event] = field(default_factory=list)
    progress: float = 0.0
    activity: str = ""
    result: Any = None
    error: str | None = None  # Why the job failed or, if "done", why `on_done` failed.
    started_at: float | None = None  # From time.monotonic(), as are the next two.
    progressed_at: float | None = None  # When `progress` last changed.
    ended_at: float | None = None

    @property
    def is_active(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def elapsed_seconds(self) -> float:
        """Run time, excluding time in the queue."""
        if self.started_at is None:
            return 0.0
        return (self.ended_at or time.monotonic()) - self.started_at

    @property
    def remaining_seconds(self) -> float | None:
        """None if there is no estimate, or it has been exceeded."""
        if not self.is_active:
            return 0.0
        total = self.expected_seconds
        if self.started_at is not None and self.progressed_at is not None and self.progress >= 0.02:
            measured = (self.progressed_at - self.started_at) / self.progress
            # Start-up biases the early rate, so blend in `expected_seconds` until 25% progress.
            weight = min(1.0, 4 * self.progress)
            total = measured if total is None else weight * measured + (1 - weight) * total
        if total is None or total <= self.elapsed_seconds:
            return None
        return total - self.elapsed_seconds

    def cancel(self) -> None:
        """Takes effect on `status` at once; the worker stops a moment later."""
        self._cancel(self)
