"""Run independent tasks inline, in a process pool or on a cluster, with identical results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from queue import SimpleQueue

lazy from loky import cpu_count

from ..errors import RiskSwarmError
from .events import EventCallback
from .tasks import MessageQueue, TaskEvent, TaskResult, is_inside_task, run_task_inline
lazy from .cluster import dispatch_to_cluster
lazy from .process_pool import dispatch_to_pool, start_pool

MAX_DEFAULT_JOBS = 8  # Each worker loads the libraries and a copy of the table.


@dataclass(frozen=True)
class ExecutionConfig:
    jobs: int | None = None  # Local process count; None or -1 means one per core.
    cluster: str | None = None  # The address of a Dask scheduler.

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise RiskSwarmError(f"The number of jobs must be at least 1, not {self.jobs}.")

    @property
    def process_count(self) -> int:
        """The number of tasks that run concurrently on the local machine."""
        if self.jobs in (None, -1):
            return min(cpu_count(), MAX_DEFAULT_JOBS)
        return min(self.jobs, max(cpu_count(), MAX_DEFAULT_JOBS))


def run_tasks[T](
    tasks: Sequence[Callable[[EventCallback], T]], emit: EventCallback, execution: ExecutionConfig
) -> Iterator[tuple[int, T]]:
    """Yield each task's index and result as it finishes.

    `emit` is called in the caller's thread, once for each event and before the result of the task
    that sent it. An exception from it or from a task cancels the rest. Nested tasks run inline.
    """
    is_serial = not execution.cluster and (len(tasks) < 2 or execution.process_count == 1)
    if is_serial or is_inside_task():
        for index, task in enumerate(tasks):
            yield index, run_task_inline(task, emit)
        return

    queue: MessageQueue = SimpleQueue()
    if execution.cluster:
        dispatcher = dispatch_to_cluster(tasks, queue, execution.cluster)
    else:
        dispatcher = dispatch_to_pool(tasks, queue, execution.process_count)
    with dispatcher:
        yield from _relay_messages(queue, len(tasks), emit)


def start_worker_pool(
    execution: ExecutionConfig, *, wait: bool = True, libraries: Sequence[str] = ()
) -> None:
    """Start the workers and preload the engine and `libraries`, to reduce a run's latency."""
    if not execution.cluster and execution.process_count > 1:
        start_pool(execution.process_count, wait, libraries)


def _relay_messages[T](
    queue: MessageQueue, task_count: int, emit: EventCallback
) -> Iterator[tuple[int, T]]:
    # Per-task event counts deduplicate the events of a task that the cluster restarted.
    event_counts = dict.fromkeys(range(task_count), 0)
    while event_counts:
        match queue.get():
            case TaskEvent(index, event_index, event) if event_counts.get(index) == event_index:
                event_counts[index] += 1
                emit(event)
            case TaskResult(index, result, events):
                for event in events[event_counts.pop(index) :]:
                    emit(event)
                yield index, result
            case BaseException() as error:
                raise error
