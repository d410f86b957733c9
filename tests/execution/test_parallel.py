import os
import threading
import time
from functools import partial

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from core.errors import RiskSwarmError
from core.execution.events import Progress, discard_event
from core.execution.parallel import ExecutionConfig, run_tasks, start_worker_pool

TWO_JOBS = ExecutionConfig(jobs=2)


class StopError(Exception):
    pass


def emit_steps(name, emit):
    for step in range(20):
        emit(Progress(step / 20, name))
    return name


def emit_forever(emit):
    while True:
        emit(Progress(0, str(os.getpid())))
        time.sleep(0.01)


def block_task(emit):
    emit(Progress(0, str(os.getpid())))
    time.sleep(600)


def raise_stop_error(event):
    raise StopError(event.message)


def collect_results(tasks, execution=TWO_JOBS, emit=discard_event):
    return [result for _, result in sorted(run_tasks(tasks, emit, execution), key=lambda x: x[0])]


def get_child_pids():
    start_worker_pool(TWO_JOBS)
    return {child.pid for child in psutil.Process().children()}


@pytest.mark.parametrize("jobs", [1, 2])
def test_every_event_arrives_once_in_order_in_the_callers_thread_before_its_result(jobs):
    events, finished = [], []
    tasks = [partial(emit_steps, name) for name in "abcde"]

    def record_event(event):
        assert threading.current_thread() is caller
        events.append(event)

    caller = threading.current_thread()
    for index, name in run_tasks(tasks, record_event, ExecutionConfig(jobs)):
        finished.append(index)
        assert name == "abcde"[index]
        assert [e.fraction for e in events if e.message == name] == [s / 20 for s in range(20)]
    assert sorted(finished) == [0, 1, 2, 3, 4]
    assert len(events) == 100


def test_events_stream_during_tasks_and_cancellation_preserves_workers(monkeypatch):
    monkeypatch.setattr("core.execution.process_pool.CANCEL_TIMEOUT_SECONDS", 60)
    before = get_child_pids()
    with pytest.raises(StopError):
        collect_results([emit_forever] * 9, emit=raise_stop_error)
    events = []
    assert collect_results([partial(emit_steps, "a")] * 2, emit=events.append) == ["a", "a"]
    assert {event.message for event in events} == {"a"}
    assert get_child_pids() == before


def test_a_task_that_ignores_cancellation_is_killed():
    with pytest.raises(StopError) as exc_info:
        collect_results([block_task, block_task], emit=raise_stop_error)
    assert not psutil.pid_exists(int(str(exc_info.value)))
    assert collect_results([lambda emit: 1, lambda emit: 2]) == [1, 2]


def test_task_error_propagates_and_cancels_other_tasks():
    def raise_error(emit):
        raise RiskSwarmError("Too few events.")

    with pytest.raises(RiskSwarmError, match="Too few events"):
        collect_results([emit_forever, raise_error])


def test_killed_worker_raises_error_and_is_replaced():
    with pytest.raises(RiskSwarmError, match="processes was ended"):
        collect_results([block_task, lambda emit: os._exit(9)])
    assert collect_results([lambda emit: 1, lambda emit: 2]) == [1, 2]


@pytest.mark.parametrize("jobs", [1, 2])
def test_tasks_compute_on_one_thread(jobs):
    def get_thread_counts(emit):
        return {library["num_threads"] for library in threadpool_info()}

    with threadpool_limits(2):  # The environment may already set a limit of 1.
        assert 2 in get_thread_counts(None)
        assert collect_results([get_thread_counts] * 2, ExecutionConfig(jobs)) == [{1}, {1}]


def test_nested_tasks_run_in_the_same_process():
    def run_outer_task(emit):
        return {os.getpid(), *collect_results([lambda emit: os.getpid()] * 2)}

    assert [len(pids) for pids in collect_results([run_outer_task] * 2)] == [1, 1]


def test_large_arrays_are_not_memory_mapped():
    def is_mapped(values, emit):
        return isinstance(values, np.memmap) or not values.flags.writeable

    assert collect_results([partial(is_mapped, np.ones(1_000_000))] * 2) == [False, False]


def test_zero_jobs_is_rejected():
    with pytest.raises(RiskSwarmError, match="at least 1"):
        ExecutionConfig(jobs=0)
