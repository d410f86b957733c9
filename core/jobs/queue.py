"""FIFO job queue with one persistent worker process. Patient data is sent only through pipes."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle

from ..execution.events import Event, Progress
from ..execution.parallel import ExecutionConfig
from ..execution.tasks import WORKER_KILLED_MESSAGE
from .error_report import ErrorReport
from .job import Job, JobStatus
from .journal import Journal
from .worker_client import WorkerClient

CANCEL_TIMEOUT_SECONDS = 2.0  # After this, an unresponsive worker is replaced.


@dataclass(frozen=True, eq=False, repr=False)
class _QueueEntry:
    job: Job
    call: tuple[Callable[..., Any], tuple[Any, ...]]
    on_done: Callable[[Job], None] | None
    journal: Journal | None


class JobQueue:
    """The queue keeps no reference to a finished job."""

    def __init__(self, execution: ExecutionConfig | None = None) -> None:
        cluster = os.environ.get("RISKSWARM_CLUSTER") or None
        self.execution = execution or ExecutionConfig(cluster=cluster)
        self._entries: deque[_QueueEntry] = deque()  # Index 0 is the running job.
        self._lock = threading.RLock()
        self._messages: SimpleQueue[tuple[WorkerClient | None, str, Any]] = SimpleQueue()
        self._thread = threading.Thread(target=self._dispatch_jobs, daemon=True)
        self._completing_job: Job | None = None
        self._closed = False
        self._worker: WorkerClient

    def start(self) -> None:
        self._worker = WorkerClient(self.execution, self._enqueue_message)
        self._thread.start()

    def close(self) -> None:
        """Kill the worker. Unfinished jobs keep their journal entries for the next start."""
        with self._lock:
            self._closed = True
            self._worker.kill()
        self._wake_dispatcher()
        self._thread.join()

    def submit(
        self,
        function: Callable[..., Any],
        *args: Any,
        on_done: Callable[[Job], None] | None = None,
        title: str = "A run",
        expected_seconds: float | None = None,
        journal: Journal | None = None,
    ) -> Job:
        """Queue `function(*args, emit=..., execution=...)`.

        On success `on_done(job)` is called in the queue's thread, after `job.result` is set and
        before `job.status` becomes "done". If it raises, the result is kept and `job.error` says
        why. `title` is written to the journal, so it must not contain patient data.
        """
        job = Job(title, expected_seconds, self._cancel_job)
        if journal is not None:
            journal.add_entry(job)
        with self._lock:
            self._entries.append(_QueueEntry(job, (function, args), on_done, journal))
            self._update_positions()
        self._wake_dispatcher()
        return job

    def _cancel_job(self, job: Job) -> None:
        with self._lock:
            if job is not self._completing_job:  # Too late to stop: its result is being saved.
                self._finish_job(job, "cancelled")
        self._wake_dispatcher()

    def _finish_job(self, job: Job, status: JobStatus, report: ErrorReport | None = None) -> None:
        """Set the final `status`. No-op if `job` has already finished."""
        with self._lock:
            entry = next((entry for entry in self._entries if entry.job is job), None)
            if entry is None:
                return
            if entry.journal is not None:
                entry.journal.remove_entry(job)
            if report is not None and report.traceback is not None:
                logging.getLogger("riskswarm").error("A run failed.\n%s", report.traceback)
            self._entries.remove(entry)
            self._update_positions()
            job.error = report.message if report else None
            job.ended_at, job.queue_position = time.monotonic(), 0
            job.status = status

    def _update_positions(self) -> None:
        queued = (entry.job for entry in self._entries if entry.job.status == "queued")
        for position, job in enumerate(queued, start=1):
            job.queue_position = position

    def _enqueue_message(self, worker: WorkerClient, kind: str, payload: Any) -> None:
        self._messages.put((worker, kind, payload))

    def _wake_dispatcher(self) -> None:
        self._messages.put((None, "wake", None))

    # The rest runs in the queue's thread.

    def _dispatch_jobs(self) -> None:
        while not self._closed:
            if not self._run_next_job():
                self._messages.get()

    def _run_next_job(self) -> bool:
        with self._lock:
            if not self._entries:
                return False
            entry = self._entries[0]
            entry.job.started_at, entry.job.queue_position = time.monotonic(), 0
            entry.job.status = "running"
            self._update_positions()
        try:
            request = cloudpickle.dumps(entry.call)
            if not self._worker.is_alive:
                self._replace_worker()
            self._worker.submit(request)
            try:
                self._monitor_job(entry)
            except Exception:
                self._worker.kill()  # Or the next job would receive this job's messages.
                raise
        except Exception as error:
            self._finish_job(entry.job, "failed", ErrorReport.from_exception(error))
        return True

    def _monitor_job(self, entry: _QueueEntry) -> None:
        job, deadline = entry.job, None
        while True:
            if deadline is None and job.status == "cancelled":
                self._worker.cancel()
                deadline = time.monotonic() + CANCEL_TIMEOUT_SECONDS
            try:
                timeout_seconds = deadline and max(0, deadline - time.monotonic())
                worker, kind, payload = self._messages.get(timeout=timeout_seconds)
            except Empty:
                return self._replace_worker()
            if self._closed:
                return None
            if worker is not self._worker:
                continue
            match kind:
                case "event":
                    _record_event(job, payload)
                case "result":
                    return self._complete_job(entry, payload)
                case "error":
                    return self._finish_job(job, "failed", payload)
                case "cancelled":
                    return None
                case "exited":
                    self._finish_job(job, "failed", payload or ErrorReport(WORKER_KILLED_MESSAGE))
                    return self._replace_worker()

    def _complete_job(self, entry: _QueueEntry, result: Any) -> None:
        job, report = entry.job, None
        with self._lock:
            if not job.is_active:
                return
            self._completing_job = job
        job.result, job.progress = result, 1.0
        try:
            if entry.on_done is not None:
                entry.on_done(job)
        except Exception as error:
            report = ErrorReport.from_exception(error)
        self._finish_job(job, "done", report)
        self._completing_job = None

    def _replace_worker(self) -> None:
        with self._lock:
            self._worker.kill()
            if not self._closed:
                self._worker = WorkerClient(self.execution, self._enqueue_message)


def _record_event(job: Job, event: Event) -> None:
    job.events.append(event)
    if isinstance(event, Progress):
        job.activity = event.message
        if event.fraction != job.progress:
            job.progress, job.progressed_at = event.fraction, time.monotonic()
