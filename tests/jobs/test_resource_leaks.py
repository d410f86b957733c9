import gc
import threading
import time
import tracemalloc

import numpy as np
import psutil

from core.data.cohort import build_cohort
from core.data.examples import load_example
from core.execution.parallel import ExecutionConfig, run_tasks
from core.jobs.queue import JobQueue
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from tests.support.waiting import has_process_exited, wait_until

MEGABYTE = 2**20


def run_study_with_payload(cohort, config, payload, emit, execution):
    """Run a study. Any leak of the job's arguments or results retains `payload`."""
    results = list(run_tasks([lambda emit: payload] * 2, emit, execution))
    return run_cohort_study(cohort, config, emit, execution), results


def test_fifty_jobs_leak_no_memory_or_processes():
    cohort = build_cohort(*load_example("hepatitis"))
    settings = {"budget": 20, "outer_fold_count": 2, "max_features": 2}
    config = build_training_config(
        TrainingSpec(selector="pso", classifier="naive-bayes", **settings)
    )
    process = psutil.Process()
    existing = set(process.children(recursive=True))
    queue = JobQueue(ExecutionConfig(jobs=2))
    queue.start()

    def run_jobs(job_count):
        for index in range(job_count):
            job = queue.submit(run_study_with_payload, cohort, config, np.ones(MEGABYTE // 4))
            while job.is_active:
                if index % 5 == 3 and job.events:
                    job.cancel()
                time.sleep(0.005)
            assert job.error is None
        del job
        gc.collect()
        return {p: p.memory_info().rss for p in set(process.children(recursive=True)) - existing}

    try:
        before, thread_count = run_jobs(5), threading.active_count()
        tracemalloc.start()
        after = run_jobs(50)
        retained_bytes, _ = tracemalloc.get_traced_memory()
        assert threading.active_count() <= thread_count
    finally:
        tracemalloc.stop()
        queue.close()
    # Fifty payloads total 100 MB. The last one may not be freed yet.
    assert retained_bytes < 12 * MEGABYTE
    assert len(after) == len(before)
    assert sum(after.values()) - sum(before.values()) < 50 * MEGABYTE
    wait_until(lambda: all(map(has_process_exited, after)))
