"""Run one task, inline or in a worker, with single-threaded numerics and indexed events."""

import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module
from queue import SimpleQueue
from typing import Any

lazy from threadpoolctl import threadpool_limits

from .events import Event, EventCallback

# Floating-point sums depend on the thread count, and extra threads would contend with other
# tasks for the cores.
SINGLE_THREAD_ENV = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
WORKER_KILLED_MESSAGE = (
    "The run stopped because one of its processes was ended, most often for lack of memory. "
    "Nothing saved earlier is affected."
)

_inside_task = ContextVar("inside_task", default=False)


class CancelledError(BaseException):
    """Unwinds a cancelled run. Not an Exception, so that no handler of failed fits absorbs it."""


@dataclass(frozen=True)
class TaskEvent:
    task_index: int
    event_index: int
    event: Event


@dataclass(frozen=True)
class TaskResult:
    task_index: int
    result: Any
    events: list[Event]  # Complete, because the result can arrive before streamed events.


type Task = Callable[[EventCallback], Any]
type MessageQueue = SimpleQueue[TaskEvent | TaskResult | BaseException]


def is_inside_task() -> bool:
    return _inside_task.get()


def run_task_inline[T](task: Callable[[EventCallback], T], emit: EventCallback) -> T:
    """Run a task in the caller's process, with the same thread limits as a worker."""
    with _THREAD_LIMIT.apply():
        return task(emit)


def run_task_in_worker(
    index: int, task: Task, send_event: Callable[[TaskEvent], None]
) -> TaskResult:
    """Run a task in a process that was started with `SINGLE_THREAD_ENV`."""
    events: list[Event] = []

    def emit(event: Event) -> None:
        send_event(TaskEvent(index, len(events), event))
        events.append(event)

    _inside_task.set(True)
    try:
        return TaskResult(index, task(emit), events)
    except Exception as error:
        # Tracebacks do not cross processes, except as text that includes the error's message.
        vars(error)["task_frames"] = traceback.format_tb(error.__traceback__)
        raise


class _ThreadLimit:
    """Limits BLAS to one thread until the last of any overlapping tasks has finished."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._task_count = 0
        self._limits = ExitStack()

    @contextmanager
    def apply(self) -> Iterator[None]:
        import_module("scipy.linalg")  # It has its own BLAS, and only loaded ones can be limited.
        with self._lock:
            if not self._task_count:
                self._limits.enter_context(threadpool_limits(1, "blas"))
            self._task_count += 1
        try:
            with threadpool_limits(1, "openmp"):  # This limit is per thread.
                yield
        finally:
            with self._lock:
                self._task_count -= 1
                if not self._task_count:
                    self._limits.close()


_THREAD_LIMIT = _ThreadLimit()
