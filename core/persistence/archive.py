"""Read and write the model archive: a ZIP with a manifest of format version and checksums."""

import hashlib
import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import UNSET, Struct, UnsetType, field

from .. import __version__
from ..errors import RiskSwarmError
from ..formatting import format_list
from .format_features import FORMAT_FEATURES

FORMAT_VERSION = 2  # The newest that can be read.
MAX_UNPACKED_BYTES = 500 * 2**20
MAX_MEMBERS = 50_000
_MANIFEST_NAME = "manifest.json"


class _Version(Struct, frozen=True):
    """The only manifest field that every format version must keep."""

    format: int = field(name="format")


class _Manifest(_Version, frozen=True):
    written_by: str = field(name="written_by")
    sha256: dict[str, str] = field(name="sha256")
    required_features: list[str] | UnsetType = field(name="requires", default=UNSET)


def make_corrupt_model_error(reason: str) -> RiskSwarmError:
    return RiskSwarmError(f"The model file is damaged: {reason}.")


def pack_archive(members: Mapping[str, bytes], required_features: Sequence[str] = ()) -> bytes:
    """Without `required_features` this writes format 1, which every release can open."""
    _check_size(len(members), sum(map(len, members.values())))
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    version, requires = (2, list(required_features)) if required_features else (1, UNSET)
    manifest = msgspec.json.encode(
        _Manifest(version, f"RiskSwarm {__version__}", digests, requires)
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {_MANIFEST_NAME: manifest, **members}.items():
            # A default ZipInfo has a fixed timestamp, which makes the output deterministic.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def unpack_archive(source: Path | bytes, member_name: str | None = None) -> dict[str, bytes]:
    """Return all members, or only `member_name`, verified against the manifest's checksums."""
    with _open_archive(source) as archive:
        entries = archive.infolist()
        _check_size(len(entries), sum(entry.file_size for entry in entries))
        if _MANIFEST_NAME not in archive.namelist():
            raise RiskSwarmError("This is not a RiskSwarm model: it has no manifest.")
        digests = _read_manifest(_read_member(archive, _MANIFEST_NAME)).sha256
        if sorted(archive.namelist()) != sorted([_MANIFEST_NAME, *digests]):
            raise make_corrupt_model_error("its contents do not match its manifest")
        members = {
            name: _read_member(archive, name) for name in digests if member_name in (None, name)
        }
    if any(hashlib.sha256(data).hexdigest() != digests[name] for name, data in members.items()):
        raise make_corrupt_model_error("its checksum does not match")
    return members


@contextmanager
def _open_archive(source: Path | bytes) -> Iterator[zipfile.ZipFile]:
    try:
        stream = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    except OSError as error:
        raise RiskSwarmError(f"Could not open '{source!s}': {error.strerror}.") from error
    try:
        with stream, zipfile.ZipFile(stream) as archive:
            yield archive
    except RiskSwarmError:
        raise
    # zipfile raises many unrelated exception types for corrupt input.
    except Exception as error:
        raise RiskSwarmError(
            "This is not a RiskSwarm model, or the file is damaged or incomplete."
        ) from error


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    # zipfile bounds decompression by the requested size only for these two methods.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise make_corrupt_model_error("it uses an unknown kind of compression")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _read_manifest(content: bytes) -> _Manifest:
    version = msgspec.json.decode(content, type=_Version).format
    if version > FORMAT_VERSION:
        raise RiskSwarmError(
            f"This model was saved by a newer release of RiskSwarm (format {version}; this "
            f"release reads format {FORMAT_VERSION}). Update RiskSwarm to open it."
        )
    if version < 1:
        raise make_corrupt_model_error("its format number is not valid")
    manifest = msgspec.json.decode(content, type=_Manifest)
    unsupported = [name for name in manifest.required_features or () if name not in FORMAT_FEATURES]
    if unsupported:
        raise RiskSwarmError(
            "This model was saved by a newer release of RiskSwarm, and requires features that "
            f"this release lacks: {format_list(unsupported)}. Update RiskSwarm to open it."
        )
    return manifest


def _check_size(member_count: int, unpacked_bytes: int) -> None:
    if member_count > MAX_MEMBERS or unpacked_bytes > MAX_UNPACKED_BYTES:
        raise RiskSwarmError(
            f"The model is too large: a model file may unpack to {MAX_UNPACKED_BYTES // 2**20} MB "
            f"in {MAX_MEMBERS:,} parts at most."
        )
