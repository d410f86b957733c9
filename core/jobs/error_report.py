"""Report unexpected exceptions without their messages, which can contain patient values."""

import logging
import traceback
from dataclasses import dataclass

from ..errors import RiskSwarmError

OUT_OF_MEMORY_MESSAGE = (
    "The computer ran out of memory. Close other programs, or use fewer patients or predictors. "
    "Nothing saved earlier is affected."
)


@dataclass(frozen=True)
class ErrorReport:
    message: str  # Shown to the job's owner.
    traceback: str | None = None  # For the log.

    @classmethod
    def from_exception(cls, error: BaseException) -> ErrorReport:
        if isinstance(error, RiskSwarmError):
            return cls(str(error))
        if isinstance(error, MemoryError):
            return cls(OUT_OF_MEMORY_MESSAGE)
        return cls(
            f"The run stopped on a fault in RiskSwarm ({type(error).__name__}). "
            "Nothing saved earlier is affected.",
            format_redacted_traceback(error),
        )


def format_redacted_traceback(error: BaseException) -> str:
    """The traceback, continued into the task that failed if it ran in another process."""
    lines = ["Traceback (most recent call last):\n", *traceback.format_tb(error.__traceback__)]
    lines += getattr(error, "task_frames", [])
    lines.append(f"{type(error).__name__} (message withheld: it may quote patient data)\n")
    return "".join(lines)


class RedactionFilter(logging.Filter):
    """Log filter that keeps an exception's traceback and redacts its message."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and (error := record.exc_info[1]):
            record.msg, record.args = format_redacted_traceback(error), None
            record.exc_info = record.exc_text = None
        return True
