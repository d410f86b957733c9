import gc
import logging
import os
import subprocess
import sys
import time
import warnings
import weakref
from pathlib import Path

import numpy as np
import psutil
import pytest

from core.errors import RiskSwarmError
from core.execution.events import Progress
from core.execution.parallel import ExecutionConfig, run_tasks
from core.jobs.job import Job
from core.jobs.journal import Journal
from core.jobs.queue import JobQueue
from tests.support.waiting import has_process_exited, wait_for_job, wait_until

ROOT = Path(__file__).parents[2]


def double_value(value, emit, execution):
    emit(Progress(0.5, "Doubling"))
    return 2 * value


def get_worker_pid(emit, execution):
    return os.getpid()


def emit_until_flag(flag, emit, execution):
    while not flag.exists():
        emit(Progress(0, str(os.getpid())))
        time.sleep(0.02)


def block_forever(emit, execution=None):
    emit(Progress(0, str(os.getpid())))
    time.sleep(600)


def block_in_pool(emit, execution):
    list(run_tasks([block_forever, block_forever], emit, execution))


@pytest.fixture(scope="module")
def queue():
    queue = JobQueue(ExecutionConfig(jobs=2))
    queue.start()
    yield queue
    queue.close()


def test_job_returns_events_and_result(queue):
    saved = []
    job = wait_for_job(queue.submit(double_value, 21, on_done=lambda job: saved.append(job.result)))
    assert (job.status, job.result, job.error, saved) == ("done", 42, None, [42])
    assert job.events == [Progress(0.5, "Doubling")]


def test_jobs_run_in_fifo_order_and_report_queue_position(queue, tmp_path):
    order = []
    first = queue.submit(emit_until_flag, tmp_path / "go")
    queued = [
        queue.submit(double_value, user, on_done=lambda job: order.append(job.result // 2))
        for user in range(1, 10)
    ]
    wait_until(lambda: first.events)
    assert [(job.status, job.queue_position) for job in queued] == [
        ("queued", n) for n in range(1, 10)
    ]
    queued.pop(2).cancel()
    assert [job.queue_position for job in queued] == list(range(1, 9))
    (tmp_path / "go").touch()
    assert [wait_for_job(job).result for job in queued] == [2, 4, 8, 10, 12, 14, 16, 18]
    assert order == [1, 2, 4, 5, 6, 7, 8, 9]


def test_cancel_sets_status_immediately_and_reuses_worker(queue, tmp_path, monkeypatch):
    monkeypatch.setattr("core.jobs.queue.CANCEL_TIMEOUT_SECONDS", 60)
    job = queue.submit(emit_until_flag, tmp_path / "never")
    wait_until(lambda: job.events)
    job.cancel()
    assert job.status == "cancelled"
    next_job = wait_for_job(queue.submit(get_worker_pid))
    assert (next_job.result, next_job.events) == (int(job.activity), [])


def test_job_that_ignores_cancellation_does_not_block_queue(queue):
    job = queue.submit(block_forever)
    wait_until(lambda: job.events)
    job.cancel()
    assert wait_for_job(queue.submit(double_value, 2)).result == 4
    assert not psutil.pid_exists(int(job.activity))


def test_killed_worker_fails_job_and_leaves_no_process(queue):
    worker = psutil.Process(wait_for_job(queue.submit(get_worker_pid)).result)
    job, next_job = queue.submit(block_in_pool), queue.submit(double_value, 2)
    wait_until(lambda: len(job.events) == 2)
    descendants = worker.children(recursive=True)
    worker.kill()
    assert wait_for_job(job).status == "failed"
    assert "processes was ended" in job.error
    assert wait_for_job(next_job).result == 4
    wait_until(lambda: all(map(has_process_exited, descendants)))


def test_worker_killed_while_idle_is_replaced(queue):
    worker = psutil.Process(wait_for_job(queue.submit(get_worker_pid)).result)
    worker.kill()
    wait_until(lambda: not worker.is_running())
    assert wait_for_job(queue.submit(double_value, 2)).result == 4


def test_user_error_message_is_preserved_and_not_logged(queue, caplog):
    def raise_user_error(emit, execution):
        raise RiskSwarmError("Too few events.")

    assert wait_for_job(queue.submit(raise_user_error)).error == "Too few events."
    assert not caplog.records


def test_on_done_failure_keeps_result_and_sets_error(queue):
    def save_result(job):
        job.cancel()  # Too late.
        raise RiskSwarmError("Could not save: No space left on device.")

    job = wait_for_job(queue.submit(double_value, 2, on_done=save_result))
    assert (job.status, job.result) == ("done", 4)
    assert "No space left" in job.error


def test_error_log_has_traceback_but_no_cell_values(caplog, capfd):
    def parse_cell(cell):
        print(cell, flush=True)
        warnings.warn(cell, stacklevel=1)
        return float(cell)

    def run_failing_tasks(cell, emit, execution):
        list(run_tasks([lambda emit: parse_cell(cell)] * 2, emit, execution))

    queue = JobQueue(ExecutionConfig(jobs=2))
    queue.start()
    with caplog.at_level(logging.DEBUG):
        job = wait_for_job(queue.submit(run_failing_tasks, "Zebedee"))
    queue.close()
    assert job.status == "failed"
    assert "parse_cell" in caplog.text
    assert "ValueError" in caplog.text
    assert "Zebedee" not in job.error + caplog.text + "".join(capfd.readouterr())


def test_finished_job_is_garbage_collected(queue):
    job = weakref.ref(wait_for_job(queue.submit(double_value, 1)))
    wait_until(lambda: gc.collect() >= 0 and job() is None)


SERVER_SCRIPT = """
import sys, time
from pathlib import Path
from core.jobs.journal import Journal
from core.jobs.queue import JobQueue
from core.execution.parallel import ExecutionConfig
from tests.jobs.test_queue import block_in_pool, double_value, wait_for_job, wait_until

queue, journal = JobQueue(ExecutionConfig(jobs=2)), Journal(Path(sys.argv[1]))
queue.start()
wait_for_job(queue.submit(double_value, 1, title="Finished", journal=journal))
job = queue.submit(block_in_pool, title="Training", journal=journal)
wait_until(lambda: len(job.events) == 2)
print("running", flush=True)
time.sleep(600)
"""


def test_killed_server_leaves_no_process_and_job_is_reported_once(tmp_path):
    journal = Journal(tmp_path / "runs")
    command = [sys.executable, "-c", SERVER_SCRIPT, journal.directory]
    with psutil.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline() == "running\n"
            descendants = server.children(recursive=True)
            assert journal.pop_interrupted() == []
        finally:
            server.kill()
    assert len(descendants) >= 3
    wait_until(lambda: all(map(has_process_exited, descendants)))
    [entry] = journal.pop_interrupted()
    assert entry.message.startswith("Training, started on")
    assert journal.pop_interrupted() == []


def test_job_runs_when_journal_is_unwritable(queue, tmp_path):
    (tmp_path / "file").touch()
    journal = Journal(tmp_path / "file" / "runs")
    assert wait_for_job(queue.submit(double_value, 2, journal=journal)).result == 4


def test_remaining_time_shifts_from_estimate_to_measured_rate(monkeypatch):
    monkeypatch.setattr("core.jobs.job.time.monotonic", lambda: 130.0)
    job = Job("Training", 200.0, print)
    assert job.remaining_seconds == 200
    job.status, job.started_at = "running", 100.0
    assert job.remaining_seconds == 170
    job.progress, job.progressed_at = 0.5, 120.0
    assert job.remaining_seconds == 10


def emit_invalid_progress(emit, execution):
    emit(Progress(np.zeros(2), "Comparing this fraction raises ValueError in the queue's thread"))
    return "late result"


def test_result_of_a_job_whose_monitoring_failed_is_not_delivered_to_the_next_job(queue):
    job, next_job = queue.submit(emit_invalid_progress), queue.submit(double_value, 2)
    assert wait_for_job(job).status == "failed"
    assert wait_for_job(next_job).result == 4
