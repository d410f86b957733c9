"""Data directories and atomic, owner-only writes. Imported at start-up: keep imports light."""

import hashlib
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
lazy from filelock import FileLock

from ..errors import RiskSwarmError

TEMPORARY_SUFFIX = ".part"
_MAX_WRITE_SECONDS = 3600
_LOCK_TIMEOUT_SECONDS = 60


def write_private_file(path: Path, content: bytes) -> None:
    """Write atomically: on failure, an existing file at `path` is unchanged."""
    try:
        # mkstemp's files are owner-only, and a rename within one directory is atomic.
        descriptor, temporary_path = tempfile.mkstemp(
            dir=path.parent, prefix=".", suffix=TEMPORARY_SUFFIX
        )
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            Path(temporary_path).replace(path)
        finally:
            Path(temporary_path).unlink(missing_ok=True)
    except OSError as error:
        raise RiskSwarmError(f"Could not save '{path.name}': {error.strerror}.") from error


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create `directory`, and exclude the other threads and processes that lock it."""
    make_private_directory(directory)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(directory / ".lock", _LOCK_TIMEOUT_SECONDS, mode=0o600))
        except OSError as error:
            reason = error.strerror or "another program is using it"
            raise RiskSwarmError(f"Could not change the library: {reason}.") from error
        yield


def remove_stale_temporary_files(directory: Path) -> None:
    """A process killed during a write leaves a temporary file that may contain patient rows."""
    for temporary_path in directory.glob(f".*{TEMPORARY_SUFFIX}"):
        with suppress(OSError):
            if time.time() - temporary_path.stat().st_mtime > _MAX_WRITE_SECONDS:
                temporary_path.unlink()


def make_private_directory(directory: Path) -> None:
    try:
        # `parents=True` would ignore the mode for all but the leaf directory.
        for ancestor in reversed([directory, *directory.parents]):
            if not ancestor.is_dir():
                ancestor.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise RiskSwarmError(
            f"Could not make the folder '{directory}': {error.strerror}."
        ) from error


def get_data_directory() -> Path:
    override = os.environ.get("RISKSWARM_HOME")
    return Path(override) if override else platformdirs.user_data_path("RiskSwarm", appauthor=False)


def get_library_directory(user: str | None) -> Path:
    """Return the directory of an authenticated `user`, or of the local user if None."""
    if user is None:
        return get_data_directory() / "library"
    return get_data_directory() / "users" / hashlib.sha256(user.encode()).hexdigest()[:24]
