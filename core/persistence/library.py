"""The owner of a user's models, with a count of the configurations trained on each cohort."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from copy import replace
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec import Struct, field

from ..data.cohort import Cohort
from ..errors import RiskSwarmError
from ..formatting import make_unique_name
from ..model.config import TrainingConfig
from ..model.record import ModelRecord
from ..model.risk_model import RiskModel, generate_model_id
from .filesystem import (
    lock_directory,
    make_private_directory,
    remove_stale_temporary_files,
    write_private_file,
)
from .mapping_store import MappingStore, compute_digest
from .storage import MODEL_SUFFIX, load_model, load_record, serialize_model

MAX_NAME_LENGTH = 120
SHIPPED_MODEL_ID = "shipped/heart"  # Not a valid file name, so no stored model can have it.
_SHIPPED_MODEL_PATH = Path(__file__).parents[2] / "models" / "heart.riskmodel"
_SELECTION_FILE_NAME = "selection.json"
_get_file_signature = attrgetter("st_ino", "st_size", "st_mtime_ns")

type ModelEdit = Callable[[RiskModel], RiskModel]


class ModelNotFoundError(RiskSwarmError):
    def __init__(self) -> None:
        super().__init__("That model is no longer in the library.")


@dataclass(frozen=True)
class LibraryEntry:
    id: str
    record: ModelRecord | None
    error_message: str = ""  # Set when `record` is None.


class _Selection(Struct, frozen=True):
    model_id: str = field(name="model_id", default=SHIPPED_MODEL_ID)
    # The model that receives edits to the shipped one, until that is selected again.
    shipped_copy_id: str | None = field(name="shipped_copy_id", default=None)


@lru_cache(maxsize=1)
def load_shipped_model() -> RiskModel:
    return replace(load_model(_SHIPPED_MODEL_PATH), id=SHIPPED_MODEL_ID)


def _load_model_file(path: Path, signature: object) -> RiskModel:
    """`signature` is the cache key. The file name overrides the id that a copied file stores."""
    return replace(load_model(path), id=path.name.removesuffix(MODEL_SUFFIX))


class ModelLibrary:
    """Safe across threads and processes. If `directory` is None, nothing is written to disk."""

    def __init__(self, directory: Path | None) -> None:
        self._directory = directory
        self.mappings = MappingStore(directory)
        # Not on disk, because there is no directory or a write failed.
        self._memory_models: dict[str, RiskModel] = {}
        self._memory_trials: set[str] = set()
        self._memory_selection: _Selection | None = None
        self._memory_lock = threading.RLock()
        self._entry_cache: dict[Path, tuple[object, LibraryEntry]] = {}
        self._load_model_file = lru_cache(maxsize=4)(_load_model_file)
        if directory is not None:
            remove_stale_temporary_files(directory)

    def list_entries(self) -> list[LibraryEntry]:
        """Newest first, without the shipped model. Corrupt files are last, and do not raise."""
        self._entry_cache = cache = {
            path: self._load_entry(path) for path in self._list_files(MODEL_SUFFIX)
        }
        entries = {entry.id: entry for _, entry in cache.values()}
        entries |= {key: LibraryEntry(key, m) for key, m in self._memory_models.copy().items()}
        return sorted(
            entries.values(), key=lambda e: -e.record.created.timestamp() if e.record else 0
        )

    def open_model(self, model_id: str) -> RiskModel:
        """Return the stored version, which is cached until its file changes."""
        if model_id == SHIPPED_MODEL_ID:
            return load_shipped_model()
        if model := self._memory_models.get(model_id):
            return model
        path = self._get_model_path(model_id)
        try:
            return self._load_model_file(path, _get_file_signature(path.stat()))
        except OSError as error:
            raise ModelNotFoundError from error

    def get_selected_id(self) -> str:
        """The id last passed to `select_model`. That model may have been deleted since."""
        return self._read_selection().model_id

    def select_model(self, model_id: str) -> None:
        """Record the model in use. If the write fails, the record lasts until exit."""
        with ExitStack() as stack:
            with suppress(RiskSwarmError):
                stack.enter_context(self._lock_library())
            copy_id = (
                None if model_id == SHIPPED_MODEL_ID else self._read_selection().shipped_copy_id
            )
            self._write_selection(_Selection(model_id, copy_id))

    def add_model(self, model: RiskModel) -> RiskModel:
        """Store `model` under a unique name. Its id must be new."""
        with self._lock_library():
            return self._insert_model(model)

    def save_run(self, model: RiskModel, cohort: Cohort) -> RiskModel:
        """Add a trained model. If the write raises, it stays in memory for `save_pending`."""
        with self._memory_lock:
            model = replace(
                model,
                name=self._make_unique_name(model.name, model.id),
                configuration_count=self._add_trial(cohort, model.config),
            )
            self._memory_models[model.id] = model
            return self.save_pending(model.id)

    def is_pending(self, model_id: str) -> bool:
        """Whether the model is only in memory because its write failed."""
        return self._directory is not None and model_id in self._memory_models

    def save_pending(self, model_id: str) -> RiskModel:
        """Write the model to disk if it `is_pending`, and return it."""
        with self._lock_library():
            if not self.is_pending(model_id):
                return self.open_model(model_id)
            self._write_trials()
            model = self._memory_models[model_id]
            model = replace(model, name=self._make_unique_name(model.name, model_id))
            write_private_file(self._get_model_path(model_id), serialize_model(model))
            del self._memory_models[model_id]
            if self._memory_selection:
                self._write_selection(self._memory_selection)
            return model

    def update_model(self, model_id: str, edit: ModelEdit) -> RiskModel:
        """Atomically replace the stored version with `edit(stored)`, and return the result.

        The shipped model is read-only: its edits go to one copy, which has another id.
        """
        with (
            self._memory_lock,
            nullcontext() if self.is_pending(model_id) else self._lock_library(),
        ):
            if model_id != SHIPPED_MODEL_ID:
                return self._write_model(edit(self.open_model(model_id)))
            selection = self._read_selection()
            if selection.shipped_copy_id:
                with suppress(ModelNotFoundError):
                    return self._write_model(edit(self.open_model(selection.shipped_copy_id)))
            shipped = load_shipped_model()
            copy = replace(shipped, id=generate_model_id(), name=f"{shipped.name} (your copy)")
            copy = self._insert_model(edit(copy))
            self._write_selection(replace(selection, shipped_copy_id=copy.id))
            return copy

    def import_file(self, content: bytes) -> RiskModel:
        """Assign a new id, so that an import never overwrites a model."""
        return self.add_model(replace(load_model(content), id=generate_model_id()))

    def rename_model(self, model_id: str, name: str) -> RiskModel:
        name = " ".join(name.split())
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise RiskSwarmError(
                f"A model's name needs between 1 and {MAX_NAME_LENGTH} characters."
            )

        def set_name(model: RiskModel) -> RiskModel:
            if name != model.name and name != self._make_unique_name(name, model.id):
                raise RiskSwarmError("Another model already has that name. Choose a different one.")
            return replace(model, name=name)

        return self.update_model(model_id, set_name)

    def export_model(self, model_id: str, *, allow_patient_rows: bool = False) -> bytes:
        model = self.open_model(model_id)
        if model.stores_training_rows and not allow_patient_rows:
            raise RiskSwarmError("This model contains patients' rows. Confirm before exporting it.")
        return serialize_model(model)

    def delete_model(self, model_id: str) -> None:
        with self._memory_lock:
            if self._memory_models.pop(model_id, None):
                return
        with self._lock_library():
            try:
                self._get_model_path(model_id).unlink()
            except FileNotFoundError as error:
                raise ModelNotFoundError from error
            except OSError as error:
                raise RiskSwarmError(f"Could not delete the model: {error.strerror}.") from error
            self._load_model_file.cache_clear()  # A cached model may hold patient rows.

    def record_configuration(self, cohort: Cohort, config: TrainingConfig) -> int:
        """Record `config` and return the number of distinct configurations for `cohort`."""
        with self._memory_lock:
            configuration_count = self._add_trial(cohort, config)
            self._write_trials()
            return configuration_count

    def _add_trial(self, cohort: Cohort, config: TrainingConfig) -> int:
        """Each trial is an empty file named by two digests, so it outlives its model."""
        cohort_digest = compute_digest([cohort.table.sha256, cohort.outcome.column.name])
        config_digest = compute_digest([config, cohort.cohort_spec, cohort.table.options])
        suffix = f".{cohort_digest}.tried"
        self._memory_trials.add(config_digest + suffix)
        names = self._memory_trials | {path.name for path in self._list_files(suffix)}
        return sum(name.endswith(suffix) for name in names)

    def _write_trials(self) -> None:
        if self._directory is not None:
            make_private_directory(self._directory)
            for name in self._memory_trials:
                write_private_file(self._directory / name, b"")
            self._memory_trials.clear()

    @contextmanager
    def _lock_library(self) -> Iterator[None]:
        """Not reentrant."""
        directory = self._directory
        with self._memory_lock, lock_directory(directory) if directory else nullcontext():
            yield

    def _make_unique_name(self, name: str, model_id: str) -> str:
        names = {e.record.name for e in self.list_entries() if e.record and e.id != model_id}
        return make_unique_name(name, {*names, load_shipped_model().name})

    def _insert_model(self, model: RiskModel) -> RiskModel:
        if any(entry.id == model.id for entry in self.list_entries()):
            raise RiskSwarmError("That model is already in your library.")
        return self._write_model(replace(model, name=self._make_unique_name(model.name, model.id)))

    def _write_model(self, model: RiskModel) -> RiskModel:
        _validate_model_id(model.id)
        if self._directory is None or model.id in self._memory_models:
            self._memory_models[model.id] = model
        else:
            write_private_file(self._get_model_path(model.id), serialize_model(model))
        return model

    def _read_selection(self) -> _Selection:
        if self._memory_selection is None and self._directory is not None:
            with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
                content = (self._directory / _SELECTION_FILE_NAME).read_bytes()
                return msgspec.json.decode(content, type=_Selection)
        return self._memory_selection or _Selection()

    def _write_selection(self, selection: _Selection) -> None:
        self._memory_selection = selection
        if self._directory is not None:
            with suppress(RiskSwarmError):
                make_private_directory(self._directory)
                content = msgspec.json.encode(selection)
                write_private_file(self._directory / _SELECTION_FILE_NAME, content)
                self._memory_selection = None

    def _load_entry(self, path: Path) -> tuple[object, LibraryEntry]:
        """Return (file signature, entry). The cached entry is reused if the signature matches."""
        model_id = path.name.removesuffix(MODEL_SUFFIX)
        try:
            signature = _get_file_signature(path.stat())
            if (cached := self._entry_cache.get(path)) and cached[0] == signature:
                return cached
            return signature, LibraryEntry(model_id, load_record(path))
        except (RiskSwarmError, OSError) as error:
            return None, LibraryEntry(model_id, None, str(error))

    def _list_files(self, suffix: str) -> list[Path]:
        return list(self._directory.glob(f"*{suffix}")) if self._directory else []

    def _get_model_path(self, model_id: str) -> Path:
        if self._directory is None:
            raise ModelNotFoundError
        return self._directory / (_validate_model_id(model_id) + MODEL_SUFFIX)


def _validate_model_id(model_id: str) -> str:
    if Path(model_id).name != model_id or "\0" in model_id:
        raise RiskSwarmError("The model's id is not valid. Import its file instead.")
    return model_id
