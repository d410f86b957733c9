"""The worker process. It reads pickled requests from stdin and writes responses to stdout."""

import os
import pickle
import signal
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO

from ..execution.events import Event
from ..execution.memory import release_memory
from ..execution.parallel import ExecutionConfig, start_worker_pool
from ..execution.process_pool import import_modules
from ..execution.tasks import CancelledError
from .error_report import ErrorReport

# Used by the default recipe. torch would add 200 MB per process, so it is imported lazily.
PRELOADED_MODULES = ("..study.run", "scipy.stats", "sklearn.tree", "sklearn.svm")


def serve_requests() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server handles Ctrl+C.
    requests, responses = _redirect_standard_streams()
    execution: ExecutionConfig = pickle.load(requests)
    pending: SimpleQueue[bytes] = SimpleQueue()
    cancelled = threading.Event()
    reader_args = (requests, pending, cancelled)
    threading.Thread(target=_read_requests, args=reader_args, daemon=True).start()

    def send_response(kind: str, payload: Any) -> None:
        responses.write(pickle.dumps((kind, payload), pickle.HIGHEST_PROTOCOL))
        responses.flush()

    def emit(event: Event) -> None:
        if cancelled.is_set():
            raise CancelledError
        send_response("event", event)

    def run_request(request: bytes) -> None:
        try:
            function, args = pickle.loads(request)
            send_response("result", function(*args, emit=emit, execution=execution))
        except CancelledError:
            send_response("cancelled", None)
        except Exception as error:
            send_response("error", ErrorReport.from_exception(error))

    start_worker_pool(execution, wait=False, libraries=PRELOADED_MODULES)
    import_modules(PRELOADED_MODULES)
    while True:
        run_request(pending.get())
        release_memory()
        # A cancellation may have had to kill the pool.
        start_worker_pool(execution, wait=False, libraries=PRELOADED_MODULES)


def _redirect_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Duplicate the pipes and discard library output, which can contain patient values."""
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    null_fd = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(null_fd, stream)
    return requests, responses


def _read_requests(
    requests: BinaryIO, pending: SimpleQueue[bytes], cancelled: threading.Event
) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            _handle_request(pickle.load(requests), pending, cancelled)
    os._exit(0)  # The pipe closes when the server exits, even if it is killed.


def _handle_request(
    request: bytes | None, pending: SimpleQueue[bytes], cancelled: threading.Event
) -> None:
    if request is None:
        cancelled.set()
    else:
        cancelled.clear()
        pending.put(request)


if __name__ == "__main__":
    serve_requests()
