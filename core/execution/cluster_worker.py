"""Runs one task on a Dask worker."""

import pickle
import threading
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import cloudpickle
from cryptography.fernet import Fernet
from distributed import Event, get_worker

from .. import __version__
from ..errors import RiskSwarmError
from .tasks import CancelledError, TaskEvent, run_task_in_worker, run_task_inline

TOPIC = "riskswarm"

# Thread limits, and some libraries' random states, belong to the whole process.
_task_lock = threading.Lock()


class PayloadCipher:
    def __init__(self, key: bytes | None = None) -> None:
        self.key = key or Fernet.generate_key()

    def encrypt(self, payload: object) -> bytes:
        return Fernet(self.key).encrypt(cloudpickle.dumps(payload))

    def decrypt(self, ciphertext: bytes) -> Any:
        return pickle.loads(Fernet(self.key).decrypt(ciphertext))


@cache
def get_engine_versions() -> dict[str, str]:
    """Return the versions that affect results. CUDA and CPU builds of torch compare equal."""
    libraries = ("numpy", "scipy", "scikit-learn", "torch")
    return {"RiskSwarm": __version__} | {name: version(name).split("+")[0] for name in libraries}


def run_wrapped_task(
    run_id: str, key: bytes, versions: dict[str, str], index: int, task: bytes
) -> bytes:
    """Return the encrypted result or exception. Dask would log a raised exception."""
    worker, cipher = get_worker(), PayloadCipher(key)

    def raise_if_cancelled() -> None:
        if not Event(run_id).is_set():  # The client clears it when the run ends.
            raise CancelledError

    def send_event(task_event: TaskEvent) -> None:
        raise_if_cancelled()
        worker.log_event(TOPIC, (run_id, cipher.encrypt(task_event)))

    try:
        _check_versions(versions)
        with _task_lock:
            raise_if_cancelled()
            run_task = partial(run_task_inline, pickle.loads(task))
            return cipher.encrypt(run_task_in_worker(index, run_task, send_event))
    except (Exception, CancelledError) as error:
        return cipher.encrypt(error)


def _check_versions(expected: dict[str, str]) -> None:
    for name, actual in get_engine_versions().items():
        if actual != expected.get(name):
            raise RiskSwarmError(
                f"A worker of the cluster has {name} {actual}, but this machine has "
                f"{expected.get(name)}. Install the same versions, or results would differ."
            )
