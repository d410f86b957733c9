"""One client's data, held in server memory across page switches and reloads."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from core.errors import RiskSwarmError
from pages.parts.server.identity import ClientIdentity
lazy from core.data import Cohort, Table
lazy from core.jobs import Job, Journal
lazy from core.model import RiskModel
lazy from core.persistence import ModelLibrary, get_library_directory, load_shipped_model
lazy from core.study import Study
lazy from pages.parts.data.draft import DraftState


@dataclass(frozen=True)
class RunKey[T]:
    """Identifies a kind of background run, whose result has type `T`."""

    name: str  # Used in widget keys.
    page: str  # The page that shows the run.
    title: str  # Written to disk, so it must not contain user data.


# These are not dataclasses, which evaluate their annotations and so trigger the lazy imports.
class Run:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.acknowledged = False


class Workspace:
    def __init__(self, client: ClientIdentity) -> None:
        self.client = client
        # The last finished run. Its `model` is as trained: the library has the current version.
        self.study: Study | None = None
        self.runs: dict[RunKey[Any], Run] = {}  # The latest run of each key.
        self.last_seen = time.monotonic()
        self._results: dict[RunKey[Any], object] = {}
        self._states: dict[type, object] = {}

    def get_state[T](self, state_type: type[T]) -> T:
        """Return this client's one instance of a screen's state class, creating it on first use."""
        return cast(
            T, self._states.get(state_type) or self._states.setdefault(state_type, state_type())
        )

    @property
    def drafts(self) -> DraftState:
        """Change these through `pages.parts.data.editing`, which detects a stale tab."""
        return self.get_state(DraftState)

    @property
    def table(self) -> Table | None:
        return self.drafts.current.table

    @property
    def cohort(self) -> Cohort | None:
        return self.drafts.current.get_audit().cohort

    def get_result[T](self, key: RunKey[T]) -> T | None:
        """Return the result of the last successful run of `key`."""
        return cast(T | None, self._results.get(key))

    def set_result[T](self, key: RunKey[T], result: T) -> None:
        self._results[key] = result

    @cached_property
    def model_id(self) -> str:
        """The model in use, with which a new tab starts. Pages call `get_tab_model` instead."""
        return self.library.get_selected_id()

    def select_model(self, model_id: str) -> None:
        self.library.select_model(model_id)
        self.model_id = model_id

    def open_selected_model(self) -> RiskModel:
        """Return the model in use, or the shipped model if that cannot be opened."""
        with suppress(RiskSwarmError):
            return self.library.open_model(self.model_id)
        return load_shipped_model()

    def get_study(self, model_id: str) -> Study | None:
        """Return the run that built `model_id`, while its held-out predictions are in memory."""
        study = self.study
        return study if study and study.model.id == model_id else None

    @cached_property
    def directory(self) -> Path | None:
        """Where this visitor's models are kept. Nothing of a guest's reaches the disk."""
        if self.client.kind == "guest":
            return None
        return get_library_directory(self.client.key if self.client.kind == "user" else None)

    @cached_property
    def library(self) -> ModelLibrary:
        return ModelLibrary(self.directory)

    @cached_property
    def journal(self) -> Journal | None:
        return Journal(self.directory / "unfinished") if self.directory else None
