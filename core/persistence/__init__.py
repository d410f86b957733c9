"""Model files, the library, and atomic writes."""

lazy from .filesystem import (
    get_data_directory,
    get_library_directory,
    make_private_directory,
    write_private_file,
)
lazy from .library import (
    MAX_NAME_LENGTH,
    SHIPPED_MODEL_ID,
    LibraryEntry,
    ModelEdit,
    ModelLibrary,
    load_shipped_model,
)
lazy from .mapping_store import compute_schema_digest, serialize_mapping
lazy from .storage import MODEL_SUFFIX
lazy from .study_file import serialize_study

__all__ = [
    "MAX_NAME_LENGTH",
    "MODEL_SUFFIX",
    "SHIPPED_MODEL_ID",
    "LibraryEntry",
    "ModelEdit",
    "ModelLibrary",
    "compute_schema_digest",
    "get_data_directory",
    "get_library_directory",
    "load_shipped_model",
    "make_private_directory",
    "serialize_mapping",
    "serialize_study",
    "write_private_file",
]
