import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import dask
import numpy as np
import pytest
from distributed import Client, Security

from core.data.cohort import build_cohort
from core.data.examples import load_example
from core.errors import RiskSwarmError
from core.execution.cluster import validate_address
from core.execution.events import Progress, SearchStep, discard_event
from core.execution.parallel import ExecutionConfig, run_tasks
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]


class Cluster:
    def __init__(self, directory, nodes, protocol, settings):
        self.directory, self.nodes, self.protocol, self.workers = directory, nodes, protocol, {}
        self.env = os.environ | settings
        # The nodes import the engine only by its installed name, riskswarm.core.
        shutil.copytree(ROOT / "core", directory / "riskswarm" / "core")
        self.env |= {"PYTHONPATH": str(directory), "DASK_TEMPORARY_DIRECTORY": str(directory)}
        self.scheduler = self.start_node()
        self.address = self.scheduler.stdout.readline().strip()
        assert self.address.startswith(f"{protocol}://127.0.0.1:")
        self.execution = ExecutionConfig(cluster=self.address)

    def start_node(self, *scheduler):
        command = [sys.executable, "-P", ROOT / "tests/support/dask_node.py", self.protocol]
        with (self.directory / "log").open("a") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            node = subprocess.Popen([*command, *scheduler], env=self.env, text=True, **pipes)
        return self.nodes.enter_context(node)

    def add_workers(self, worker_count):
        for worker in [self.start_node(self.address) for _ in range(worker_count)]:
            assert worker.stdout.readline()
            self.workers[worker.pid] = worker


@contextmanager
def start_cluster(directory, worker_count, protocol="tcp", **settings):
    with ExitStack() as nodes:
        cluster = Cluster(directory, nodes, protocol, settings)
        cluster.add_workers(worker_count)
        yield cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    # These workers spill every result to disk, as any worker does under memory pressure.
    spill = {"DASK_DISTRIBUTED__WORKER__MEMORY__TARGET": "1e-12"}
    with start_cluster(tmp_path_factory.mktemp("cluster"), 2, **spill) as cluster:
        yield cluster


def collect_results(tasks, execution, emit=discard_event):
    results = dict(run_tasks(tasks, emit, execution))
    return [results[index] for index in range(len(tasks))]


def test_events_stream_during_a_task_and_cancellation_stops_it(cluster, tmp_path):
    def emit_forever(emit):
        try:
            while True:
                emit(Progress(0, "Working"))
                time.sleep(0.01)
        finally:
            (tmp_path / "stopped").touch()

    def cancel_run(event):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        collect_results([emit_forever], cluster.execution, cancel_run)
    wait_until((tmp_path / "stopped").exists)


def test_no_patient_value_reaches_a_clusters_disk_or_logs(cluster):
    def read_cell(cell, emit):
        return float(cell)

    with pytest.raises(ValueError, match="Zebedee"):
        collect_results([partial(read_cell, "Zebedee")], cluster.execution)
    results = []
    for _, result in run_tasks([lambda emit: "Zebedee"], discard_event, cluster.execution):
        results.append(result)
        spilled = [path for path in cluster.directory.glob("**/storage/*") if path.stat().st_size]
        assert spilled
        for path in [*spilled, cluster.directory / "log"]:
            assert b"Zebedee" not in path.read_bytes()
    assert results == ["Zebedee"]


def test_worker_version_mismatch_is_rejected(cluster, monkeypatch):
    monkeypatch.setattr("core.execution.cluster.get_engine_versions", lambda: {"RiskSwarm": "0.0"})
    with pytest.raises(RiskSwarmError, match=r"this machine has 0\.0"):
        collect_results([lambda emit: 1], cluster.execution)


def test_model_and_events_are_unchanged_when_a_worker_is_killed(cluster):
    cohort = build_cohort(*load_example("cleveland"))
    config = build_training_config(TrainingSpec(selector="pso", classifier="logistic"))
    local_events, remote_events, killed = [], [], []

    def kill_first_active_worker(event):
        remote_events.append(event)
        if isinstance(event, SearchStep) and not killed:
            with Client(cluster.address, set_as_default=False) as client:
                state = client.run(
                    lambda dask_worker: (len(dask_worker.state.executing), os.getpid())
                )
            task_count, pid = max(state.values())
            assert task_count
            killed.append(pid)
            cluster.workers[pid].kill()

    local = run_cohort_study(cohort, config, local_events.append, ExecutionConfig(jobs=1))
    remote = run_cohort_study(cohort, config, kill_first_active_worker, cluster.execution)
    assert killed
    assert np.array_equal(remote.validation.predictions.risk, local.validation.predictions.risk)
    assert remote.model.evidence == local.model.evidence
    frame = cohort.table.to_frame()
    assert np.array_equal(remote.model.risk(frame), local.model.risk(frame))
    steps = [
        sorted(repr(e) for e in events if isinstance(e, SearchStep))
        for events in (local_events, remote_events)
    ]
    assert steps[0] == steps[1]


def test_missing_workers_and_lost_scheduler_raise_errors(tmp_path, monkeypatch):
    def block_task(emit):
        emit(Progress(0, "Working"))
        time.sleep(600)

    with start_cluster(tmp_path, worker_count=0) as cluster:
        with monkeypatch.context() as patch, pytest.raises(RiskSwarmError, match="no workers"):
            patch.setattr("core.execution.cluster.NO_WORKER_TIMEOUT_SECONDS", 0.3)
            collect_results([block_task], cluster.execution)
        cluster.add_workers(1)
        with pytest.raises(RiskSwarmError, match="lost its connection"):
            collect_results([block_task], cluster.execution, lambda event: cluster.scheduler.kill())


def test_a_tls_cluster_runs_tasks_only_with_its_certificates(tmp_path):
    def write_certificates(name):
        temporary = Security.temporary()
        cert, key = tmp_path / f"{name}.pem", tmp_path / f"{name}.key"
        cert.write_text(temporary.tls_ca_file)
        key.write_text(temporary.tls_client_key)
        files = {"ca-file": cert}
        for role in ("client", "scheduler", "worker"):
            files |= {f"{role}.cert": cert, f"{role}.key": key}
        return {f"distributed.comm.tls.{setting}": str(path) for setting, path in files.items()}

    trusted = write_certificates("ours")
    variables = {
        "DASK_" + name.upper().replace(".", "__").replace("-", "_"): path
        for name, path in trusted.items()
    }
    with start_cluster(tmp_path, 1, "tls", **variables) as cluster:
        with pytest.raises(RiskSwarmError, match="needs certificates"):
            collect_results([lambda emit: 1], cluster.execution)
        with (
            dask.config.set(write_certificates("another")),
            pytest.raises(RiskSwarmError, match="Could not connect"),
        ):
            collect_results([lambda emit: 1], cluster.execution)
        with dask.config.set(trusted):
            assert collect_results([lambda emit: os.getpid()], cluster.execution) == list(
                cluster.workers
            )


def test_unresponsive_scheduler_raises_connection_error(monkeypatch):
    monkeypatch.setattr("core.execution.cluster.CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        execution = ExecutionConfig(cluster=f"127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(RiskSwarmError, match="Could not connect"):
            collect_results([lambda emit: 1], execution)


@pytest.mark.parametrize(
    "address",
    ["tcp://dask.invalid:8786", "dask.invalid", "tcp://127.0.0.1.invalid", "tcp://192.0.2.1:8786"],
)
def test_remote_address_without_tls_is_rejected_before_connecting(address, monkeypatch):
    monkeypatch.setattr("core.execution.cluster._connect_client", pytest.fail)
    with pytest.raises(RiskSwarmError, match="must travel encrypted"):
        collect_results([lambda emit: 1], ExecutionConfig(cluster=address))


@pytest.mark.parametrize(
    "address", ["ws://localhost:1", "tcp://localhost:port", "tls://", "tls://a/tcp://b", "a@[::1]"]
)
def test_malformed_address_is_rejected(address):
    with pytest.raises(RiskSwarmError, match="not a cluster's address"):
        validate_address(address)


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("localhost", "tcp://localhost:8786"),
        (" 127.0.0.1:9000 ", "tcp://127.0.0.1:9000"),
        ("tcp://[::1]:9000/", "tcp://[::1]:9000"),
        ("TLS://dask.invalid:1", "tls://dask.invalid:1"),
    ],
)
def test_loopback_and_tls_addresses_are_normalized(address, expected):
    assert validate_address(address) == expected
