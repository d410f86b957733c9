"""The job queue and its worker process, with progress and cancellation."""

lazy from .error_report import ErrorReport, RedactionFilter, format_redacted_traceback
lazy from .job import Job
lazy from .journal import Journal
lazy from .queue import JobQueue

__all__ = [
    "ErrorReport",
    "Job",
    "JobQueue",
    "Journal",
    "RedactionFilter",
    "format_redacted_traceback",
]
