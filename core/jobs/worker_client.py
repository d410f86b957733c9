"""Start a worker process and exchange messages with it over pipes."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, cast

import psutil

from ..execution.parallel import ExecutionConfig
from ..execution.tasks import SINGLE_THREAD_ENV
from .error_report import ErrorReport

LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)


class WorkerClient:
    """Calls `on_message(client, kind, payload)` per response, and last with "exited"."""

    def __init__(
        self, execution: ExecutionConfig, on_message: Callable[[WorkerClient, str, Any], None]
    ) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | SINGLE_THREAD_ENV | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        # A job uses every core, and the UI must stay responsive. The pool inherits the priority.
        with suppress(psutil.Error):  # The priority is already lower, or the process exited.
            psutil.Process(self._process.pid).nice(LOW_PRIORITY)
        self._requests = cast(IO[bytes], self._process.stdin)
        self._has_exited = False
        self._send_message(execution)
        threading.Thread(target=self._read_responses, args=(on_message,), daemon=True).start()

    @property
    def is_alive(self) -> bool:
        # `poll` returns None while the reader thread is in `wait` on the same process.
        return not self._has_exited and self._process.poll() is None

    def submit(self, request: bytes) -> None:
        self._send_message(request)

    def cancel(self) -> None:
        self._send_message(None)

    def kill(self) -> None:
        """The worker's child processes detect its exit and terminate."""
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._requests.close()

    def _send_message(self, message: object) -> None:
        with suppress(OSError, ValueError):  # `_read_responses` reports a worker's exit.
            pickle.dump(message, self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()

    def _read_responses(self, on_message: Callable[[WorkerClient, str, Any], None]) -> None:
        report = None
        with cast(IO[bytes], self._process.stdout) as responses:
            try:
                while True:
                    on_message(self, *pickle.load(responses))
            except EOFError, OSError, pickle.UnpicklingError:
                pass
            except Exception as error:
                report = ErrorReport.from_exception(error)
        self._has_exited = True
        self._process.kill()
        self._process.wait()
        on_message(self, "exited", report)
