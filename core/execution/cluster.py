"""Submits tasks to a Dask cluster, the only way that patient data leaves this machine.

Dask logs the arguments and errors of failed tasks, spills results to disk and keeps a history of
events. So each task is wrapped in an opaque closure, and every result and event is
encrypted with a key that exists only in memory, for one run. joblib's Dask backend allows neither,
and cannot recompute the data that it scatters to a worker that is then lost.
"""

import asyncio
import ipaddress
import secrets
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import cloudpickle
lazy from distributed import Event, KilledWorker

from ..errors import RiskSwarmError
from .tasks import MessageQueue, Task
lazy from .cluster_worker import TOPIC, PayloadCipher, get_engine_versions

CONNECT_TIMEOUT_SECONDS = 10.0
# Long enough for a lost worker to restart, or a cluster to scale up.
NO_WORKER_TIMEOUT_SECONDS = 60.0


def validate_address(address: str) -> str:
    """Return the normalized address. Raise unless it is loopback or uses TLS."""
    try:
        parts = urlsplit(address.strip() if "://" in address else f"tcp://{address.strip()}")
        scheme, host, port = parts.scheme, parts.hostname, parts.port or 8786
    except ValueError:
        host = None
    if not host or scheme not in ("tcp", "tls") or parts.path.strip("/") or parts.username:
        raise RiskSwarmError(f"'{address}' is not a cluster's address. Write tls://HOST:PORT.")
    if scheme != "tls" and not _is_loopback(host):
        raise RiskSwarmError(
            f"'{address}' is on another machine, so patient data must travel encrypted. "
            "Start the cluster with TLS and give its tls:// address."
        )
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


@contextmanager
def dispatch_to_cluster(tasks: Sequence[Task], queue: MessageQueue, address: str) -> Iterator[None]:
    """Submit the tasks, which report to the queue, and cancel the unfinished ones on exit."""
    address = validate_address(address)
    with _connect_client(address) as client:
        cipher, run_id, versions = PayloadCipher(), secrets.token_hex(), get_engine_versions()

        def forward_event(event: tuple[float, tuple[str, bytes]]) -> None:
            sender_id, ciphertext = event[1]
            if sender_id == run_id:
                queue.put(cipher.decrypt(ciphertext))

        def forward_result(future: Any) -> None:
            try:
                queue.put(cipher.decrypt(future.result()))
            except BaseException as error:
                queue.put(_translate_error(error))

        client.subscribe_topic(TOPIC, forward_event)
        # Without TLS the scheduler is on this machine, but a worker that joins it might not be.
        hosts = None if address.startswith("tls") else ["127.0.0.1", "::1"]
        futures, is_active = [], Event(run_id, client)
        is_active.set()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # The alternative can spill.
            for index, task in enumerate(tasks):
                wrapped = wrap_task(run_id, cipher.key, versions, index, cloudpickle.dumps(task))
                key = f"riskswarm-{run_id}-{index}"
                futures.append(client.submit(wrapped, key=key, workers=hosts))
                futures[-1].add_done_callback(forward_result)
        stop_event = threading.Event()
        monitor_args = (client, hosts, stop_event, queue)
        threading.Thread(target=_monitor_workers, args=monitor_args, daemon=True).start()
        try:
            yield
        finally:
            stop_event.set()
            if client.status == "running":
                with suppress(OSError):
                    is_active.clear()


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _connect_client(address: str) -> Any:
    try:
        distributed: Any = import_module("distributed")
    except ImportError:
        raise RiskSwarmError(
            "A cluster needs Dask. Install RiskSwarm's 'cluster' extra, or run: "
            f"{sys.executable} -m pip install distributed"
        ) from None
    uses_tls = address.startswith("tls")
    security = distributed.Security(require_encryption=uses_tls)
    if uses_tls and not (security.tls_ca_file and security.tls_client_cert):
        raise RiskSwarmError(
            "A tls:// cluster needs certificates. Set distributed.comm.tls.ca-file, .client.cert "
            "and .client.key in Dask's configuration."
        )

    async def probe_scheduler() -> None:
        # Client's own timeout does not cover a port that opens but is not a scheduler's.
        async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
            options = security.get_connection_args("client")
            connection = await distributed.comm.connect(address, **options)
            await connection.close()

    try:
        with ThreadPoolExecutor(1) as executor:  # A notebook's thread already has an event loop.
            executor.submit(asyncio.run, probe_scheduler()).result()
        return distributed.Client(
            address,
            security=security,
            timeout=CONNECT_TIMEOUT_SECONDS,
            set_as_default=False,
            direct_to_workers=False,
        )
    except Exception as error:
        reason = str(error) or "no Dask scheduler answers there"
        raise RiskSwarmError(f"Could not connect to the cluster at {address}: {reason}.") from None


def wrap_task(*args: Any) -> Callable[[], bytes]:
    """A function that is pickled by value, so that it runs before the engine can be imported."""
    module = f"{__package__}.cluster_worker"

    def run_wrapped() -> bytes:
        # The app imports the engine as `core`; an installation knows it as `riskswarm.core`.
        needs_path = module.startswith("core.") and "core" not in sys.modules
        if needs_path and find_spec("riskswarm"):
            sys.path.insert(0, str(Path(import_module("riskswarm.core").__path__[0]).parent))
        return import_module(module).run_wrapped_task(*args)

    return run_wrapped


def _translate_error(error: BaseException) -> BaseException:
    if isinstance(error, MemoryError):
        return error
    if isinstance(error, ImportError):
        return RiskSwarmError(f"Install RiskSwarm on every worker of the cluster: {error}.")
    if isinstance(error, KilledWorker):
        return RiskSwarmError("The cluster's workers kept dying, most often for lack of memory.")
    return RiskSwarmError(f"The run lost its connection to the cluster ({type(error).__name__}).")


def _monitor_workers(
    client: Any, hosts: list[str] | None, stop_event: threading.Event, queue: MessageQueue
) -> None:
    """Fail the run when no worker is available. Dask itself has no timeout for this."""
    last_seen = time.monotonic()
    while not stop_event.wait(NO_WORKER_TIMEOUT_SECONDS / 10):
        with suppress(Exception):  # An unresponsive scheduler counts as having no workers.
            workers = client.nthreads()
            if any(hosts is None or urlsplit(worker).hostname in hosts for worker in workers):
                last_seen = time.monotonic()
        if time.monotonic() - last_seen > NO_WORKER_TIMEOUT_SECONDS:
            detail = "" if hosts is None else " on this machine. Workers elsewhere need TLS"
            queue.put(RiskSwarmError(f"The cluster has no workers{detail}."))
            return
