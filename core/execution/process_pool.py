"""The persistent pool of worker processes on this machine.

It uses loky's executor directly. `joblib.Parallel` would write large arrays to temporary
files, kill the workers at every cancellation, and share them with the caller's own loops.
"""

import importlib
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent import futures
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import Any

from loky import BrokenProcessPool, ProcessPoolExecutor
from loky.backend.context import LokyContext

from ..errors import RiskSwarmError
from .tasks import (
    SINGLE_THREAD_ENV,
    WORKER_KILLED_MESSAGE,
    CancelledError,
    MessageQueue,
    Task,
    TaskEvent,
    TaskResult,
    run_task_in_worker,
)

type Connection = Any  # One end of a Pipe, whose class differs between platforms.

# Cancelled tasks stop at their next event; after this they are killed.
CANCEL_TIMEOUT_SECONDS = 1.0

# The pool replaces a process whose memory has grown, as on importing torch. No task is lost.
warnings.filterwarnings("ignore", "A worker was restarted while some jobs were given")


@dataclass(frozen=True)
class WorkerPipes:
    """The pipe ends that every worker process holds."""

    events: Connection
    events_lock: AbstractContextManager[Any]
    stop: Connection  # Readable while the current run is being cancelled.
    # Never written to; it closes when the parent ends, however it ends.
    parent_sentinel: Connection


@contextmanager
def _defer_interrupts() -> Iterator[None]:
    """A new process inherits the mask, so Ctrl+C cannot interrupt its start-up imports."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
        yield


class _Pool:
    def __init__(self, size: int, libraries: Sequence[str]) -> None:
        self.size = size
        self._run_id = 0
        self._queues: dict[int, MessageQueue] = {}
        events, event_writer = Pipe(duplex=False)
        stop, self._stop_writer = Pipe(duplex=False)
        sentinel, self._sentinel_writer = Pipe(duplex=False)
        context = LokyContext()  # By name, "loky" resolves to joblib's copy once that is imported.
        self._pipes = WorkerPipes(event_writer, context.Lock(), stop, sentinel)
        self._executor = ProcessPoolExecutor(
            size,
            context=context,
            initializer=_initialize_worker,
            initargs=(self._pipes, libraries),
            env=SINGLE_THREAD_ENV,
        )
        threading.Thread(target=self._route_events, args=(events,), daemon=True).start()

    def ping_workers(self) -> list[Future[int]]:
        """Start any missing process. Raises BrokenProcessPool if one was killed."""
        with _defer_interrupts():
            return [self._executor.submit(os.getpid) for _ in range(self.size)]

    def submit_tasks(self, tasks: Sequence[Task], queue: MessageQueue) -> list[Future[TaskResult]]:
        def forward_result(future: Future[TaskResult]) -> None:
            if not future.cancelled():
                error = future.exception()
                if isinstance(error, BrokenProcessPool):
                    error = RiskSwarmError(WORKER_KILLED_MESSAGE)
                queue.put(error or future.result())

        self._run_id += 1
        self._queues = {self._run_id: queue}
        submitted = [
            self._executor.submit(_run_task, self._run_id, *task) for task in enumerate(tasks)
        ]
        for future in submitted:
            future.add_done_callback(forward_result)
        return submitted

    def cancel_pending(self, submitted: list[Future[TaskResult]]) -> bool:
        """Cancel the unfinished tasks, and return whether the pool can be reused."""
        self._queues = {}
        self._stop_writer.send_bytes(b"stop")
        running = [future for future in submitted if not future.cancel()]
        unfinished = futures.wait(running, CANCEL_TIMEOUT_SECONDS).not_done
        self._pipes.stop.recv_bytes()
        return not unfinished

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)
        worker_ends = (self._pipes.events, self._pipes.stop, self._pipes.parent_sentinel)
        for connection in (self._sentinel_writer, self._stop_writer, *worker_ends):
            connection.close()

    def _route_events(self, events: Connection) -> None:
        with events, suppress(EOFError, OSError):
            while True:
                run_id, task_event = events.recv()
                if queue := self._queues.get(run_id):
                    queue.put(task_event)


# At most one. A run takes it, so runs in two threads never share a pool.
_idle_pools: list[_Pool] = []
_idle_lock = threading.Lock()


@contextmanager
def dispatch_to_pool(tasks: Sequence[Task], queue: MessageQueue, size: int) -> Iterator[None]:
    """Submit the tasks, which report to the queue, and cancel the unfinished ones on exit."""
    pool = _acquire_pool(size)
    submitted = None
    try:
        submitted = pool.submit_tasks(tasks, queue)
        yield
    except BrokenProcessPool:
        raise RiskSwarmError(WORKER_KILLED_MESSAGE) from None
    finally:
        if submitted is not None and pool.cancel_pending(submitted):
            _release_pool(pool)
        else:
            pool.close()


def start_pool(size: int, wait: bool, libraries: Sequence[str]) -> None:
    pool = _acquire_pool(size, libraries)
    with suppress(BrokenProcessPool):  # The next run replaces a broken pool.
        # One worker can run several of these tasks, so repeat until every pid has replied.
        ready_pids: set[int] = set()
        while wait and len(ready_pids) < size:
            ready_pids.update(future.result() for future in pool.ping_workers())
            time.sleep(0.02)
    _release_pool(pool)


def import_modules(names: Sequence[str]) -> None:
    """A relative name is resolved from a subpackage of the engine, as in "..study.run"."""
    for module in names:
        with suppress(Exception):  # The task that needs the module reports the import error.
            importlib.import_module(module, __package__)


def _acquire_pool(size: int, libraries: Sequence[str] = ()) -> _Pool:
    with _idle_lock:
        pool = _idle_pools.pop() if _idle_pools else None
    if pool is not None:
        with suppress(BrokenProcessPool):
            if pool.size == size:
                pool.ping_workers()
                return pool
        pool.close()
    pool = _Pool(size, libraries)
    pool.ping_workers()
    return pool


def _release_pool(pool: _Pool) -> None:
    with _idle_lock:
        replaced, _idle_pools[:] = _idle_pools[:], [pool]
    for other in replaced:
        other.close()


# The rest runs in the pool's processes.

_pipes: WorkerPipes


def _initialize_worker(pipes: WorkerPipes, libraries: Sequence[str]) -> None:
    global _pipes
    _pipes = pipes
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    import_modules(libraries)


def _exit_with_parent() -> None:
    with suppress(EOFError, OSError):
        _pipes.parent_sentinel.recv_bytes()
    os._exit(0)


def _run_task(run_id: int, index: int, task: Task) -> TaskResult:
    def send_event(task_event: TaskEvent) -> None:
        _raise_if_cancelled()
        with _pipes.events_lock:
            _pipes.events.send((run_id, task_event))

    _raise_if_cancelled()
    return run_task_in_worker(index, task, send_event)


def _raise_if_cancelled() -> None:
    if _pipes.stop.poll():
        raise CancelledError
