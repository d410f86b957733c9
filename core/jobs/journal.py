"""One file per unfinished job, for reporting jobs interrupted by a server shutdown."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec
import psutil
from msgspec import Struct, field

from ..errors import RiskSwarmError
from ..persistence.filesystem import make_private_directory, write_private_file
from .job import Job


class JournalEntry(Struct, frozen=True):
    title: str = field(name="title")
    submitted_at: datetime = field(name="submitted")
    # PIDs are reused, so the process start time is stored too.
    server_pid: int = field(name="server")
    server_started_at: float = field(name="server_started")

    @property
    def message(self) -> str:
        return (
            f"{self.title}, started on {self.submitted_at.day} {self.submitted_at:%B at %H:%M}, "
            "did not finish because RiskSwarm was stopped. Your saved models are not affected. "
            "The table was not kept, so load it again to repeat the run."
        )


@dataclass(frozen=True)
class Journal:
    directory: Path

    def add_entry(self, job: Job) -> None:
        server, now = psutil.Process(), datetime.now().astimezone()
        entry = JournalEntry(job.title, now, server.pid, server.create_time())
        with suppress(RiskSwarmError):  # A full disk must not stop a run that needs no disk.
            make_private_directory(self.directory)
            write_private_file(self._get_path(job), msgspec.json.encode(entry))

    def remove_entry(self, job: Job) -> None:
        with suppress(OSError):
            self._get_path(job).unlink()

    def pop_interrupted(self) -> list[JournalEntry]:
        """Remove and return the entries whose server has exited, oldest first."""
        interrupted = []
        for path in self.directory.glob("*.json"):
            with suppress(OSError, msgspec.DecodeError):
                entry = msgspec.json.decode(path.read_bytes(), type=JournalEntry)
                if not _is_server_running(entry):
                    interrupted.append(entry)
                    path.unlink()
        return sorted(interrupted, key=lambda entry: entry.submitted_at)

    def _get_path(self, job: Job) -> Path:
        return self.directory / f"{job.token}.json"


def _is_server_running(entry: JournalEntry) -> bool:
    try:
        server = psutil.Process(entry.server_pid)
        is_same_process = abs(server.create_time() - entry.server_started_at) < 2
        return is_same_process and server.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
