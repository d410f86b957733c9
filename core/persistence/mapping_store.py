"""Mapping files, and the confirmed mappings that the app reuses for the same table layout."""

import hashlib
import os
import tomllib
from contextlib import suppress
from copy import replace
from pathlib import Path

import msgspec
lazy import tomli_w

from ..data.parsing.categories import normalize_spelling
from ..data.table import Table
from ..errors import RiskSwarmError
from ..model.column_mapping import DEFAULT_MAPPING, ColumnMapping
from ..model.record import ModelRecord
from ..model.unit_conversion import MODEL_UNIT
from .filesystem import make_private_directory, write_private_file

_MAX_RESTORED_VALUES = 1000


def load_mapping(path: str | os.PathLike[str]) -> ColumnMapping:
    """Load a TOML mapping file, or raise RiskSwarmError."""
    try:
        document = tomllib.loads(Path(path).read_bytes().decode("utf-8-sig"))
        return msgspec.convert(_convert_numbers_to_text(document), ColumnMapping)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, msgspec.ValidationError) as error:
        raise RiskSwarmError(f"Invalid mapping file: {str(error).replace('`$.', '`')}.") from error


def serialize_mapping(mapping: ColumnMapping) -> str:
    usage = "# Use with: riskswarm predict MODEL FILE --mapping THIS_FILE\n"
    return usage + tomli_w.dumps(msgspec.to_builtins(mapping))


def compute_digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:24]


def compute_schema_digest(model: ModelRecord) -> str:
    """Equal for a model's renamed, copied and recalibrated versions, which read tables alike."""
    return compute_digest([model.input_columns, model.input_profiles, model.outcome])


class MappingStore:
    """Stores digests in place of cell values. If `directory` is None, nothing is written."""

    def __init__(self, directory: Path | None) -> None:
        self._directory = directory
        self._memory: dict[str, ColumnMapping] = {}  # Not on disk.

    def save_mapping(self, model: ModelRecord, table: Table, mapping: ColumnMapping) -> None:
        """Confirmations of the model's own unit or coding concern one table, so are not saved."""
        name = _make_file_name(model, table)
        previous = self._read_mapping(name)
        same_source_values = {
            key: recoding
            for key, recoding in previous.values.items()
            if previous.columns.get(key) == mapping.columns.get(key)
        }
        values = {}
        for key, recoding in mapping.values.items():
            hashed = {_hash_value(value): category for value, category in recoding.items()}
            earlier = same_source_values.get(key, {})
            # Keep the values that this table lacks, unless the coding has changed.
            is_consistent = all(earlier.get(value, new) == new for value, new in hashed.items())
            if hashed:
                values[key] = earlier | hashed if is_consistent else hashed
        stored = replace(
            mapping,
            values=values,
            units={key: unit for key, unit in mapping.units.items() if unit != MODEL_UNIT},
            events=tuple(map(_hash_value, mapping.events)),
        )
        if stored == previous:
            return
        self._memory[name] = stored
        if self._directory is not None:
            with suppress(RiskSwarmError):  # After a failed write, it lasts until exit.
                make_private_directory(self._directory)
                write_private_file(self._directory / name, msgspec.json.encode(stored))
                self._memory.pop(name, None)

    def restore_mapping(self, model: ModelRecord, table: Table) -> ColumnMapping:
        """Return the saved mapping for the values that occur in `table`, or the default."""
        stored = self._read_mapping(_make_file_name(model, table))
        if stored == DEFAULT_MAPPING:
            return stored

        def index_values(source: str) -> dict[str, str]:
            texts = table.get_cells(source).texts[:_MAX_RESTORED_VALUES] if source else []
            return {_hash_value(text): normalize_spelling(text) for text in texts}

        try:
            sources = ColumnMapping(stored.columns).encode_table(model, table).sources
            values = {}
            for key, recoding in stored.values.items():
                texts = index_values(sources.get(key, ""))
                if restored := {texts[h]: code for h, code in recoding.items() if h in texts}:
                    values[key] = restored
            texts = index_values(stored.outcome)
            events = tuple(texts[event] for event in stored.events if event in texts)
            mapping = replace(stored, values=values, events=events)
            mapping.encode_table(model, table)
        except RiskSwarmError:
            return DEFAULT_MAPPING
        return mapping

    def _read_mapping(self, name: str) -> ColumnMapping:
        if name not in self._memory and self._directory is not None:
            with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
                content = (self._directory / name).read_bytes()
                return msgspec.json.decode(content, type=ColumnMapping)
        return self._memory.get(name, DEFAULT_MAPPING)


def _make_file_name(model: ModelRecord, table: Table) -> str:
    names = sorted(table.names[index] for index in table.file_column_indices)
    return f"{compute_schema_digest(model)}.{compute_digest(names)}.mapping"


def _hash_value(value: str) -> str:
    return compute_digest(normalize_spelling(value))


def _convert_numbers_to_text(value: object) -> object:
    """A code may be written as 1 or as "1"."""
    if isinstance(value, dict):
        return {key: _convert_numbers_to_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_convert_numbers_to_text(item) for item in value]
    return str(value) if isinstance(value, int | float) else value
