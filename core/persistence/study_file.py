"""Convert a `StudySpec` to and from TOML and JSON. Unknown keys are errors."""

import os
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from math import inf
from pathlib import Path
from textwrap import wrap
from typing import Any

import msgspec
lazy import tomli_w

from ..data.options import validate_read_options
from ..errors import RiskSwarmError
from ..model.study_spec import SPEC_VERSION, StudySpec

STUDY_SUFFIX = ".toml"
_USAGE = "A RiskSwarm study. Run it with: riskswarm train FILE --study THIS_FILE"
_UNBOUNDED = (-inf, inf)  # TOML has no null, so these are the absent limits of `possible`.


def load_study(source: str | os.PathLike[str] | bytes) -> StudySpec:
    """Load a TOML study file, or raise RiskSwarmError."""
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RiskSwarmError(f"The study file is not valid TOML: {error}.") from error
    spec = convert_to_spec(_normalize_toml(document))
    validate_read_options(spec.read)
    return spec


def serialize_study(spec: StudySpec, note: str = "") -> str:
    """Return TOML. Each section starts with a comment that lists its unset keys."""
    document = msgspec.to_builtins(spec)
    parts = [_format_comment(f"{_USAGE}\n{note}") + f"version = {document.pop('version')}\n"]
    for name, section in document.items():
        unset_keys = [key for key, value in section.items() if value is None or value == {}]
        hint = _format_comment(f"Not set: {', '.join(unset_keys)}") if unset_keys else ""
        # tomli_w omits the header of a section that has only subsections.
        body = tomli_w.dumps({name: _drop_unset(section)}).removeprefix(f"[{name}]\n")
        parts.append(f"[{name}]\n{hint}{body}")
    return "\n".join(parts)


def convert_to_spec(document: dict[str, Any]) -> StudySpec:
    version = document.get("version", SPEC_VERSION)
    if version != SPEC_VERSION:
        raise RiskSwarmError(
            f"The study has version {version!r}; this release of RiskSwarm reads {SPEC_VERSION}."
        )
    try:
        spec = msgspec.convert(document, StudySpec)
    except msgspec.ValidationError as error:
        raise RiskSwarmError(f"Invalid study: {str(error).replace('`$.', '`')}.") from error
    if message := next(_report_unknown_keys(document, msgspec.to_builtins(spec), ""), None):
        raise RiskSwarmError(message)
    return spec


def _report_unknown_keys(given: Any, decoded: Any, prefix: str) -> Iterator[str]:
    """`forbid_unknown_fields` is unsuitable: `model.json` shares types and must ignore them."""
    if isinstance(given, list):
        for given_item, decoded_item in zip(given, decoded, strict=True):
            yield from _report_unknown_keys(given_item, decoded_item, prefix)
    elif isinstance(given, dict):
        for key, value in given.items():
            if key in decoded:
                yield from _report_unknown_keys(value, decoded[key], f"{prefix}{key}.")
            else:
                expected = get_close_matches(key, decoded, n=1) or decoded
                yield f"Invalid study: unknown key '{prefix}{key}'; expected {', '.join(expected)}."


def _normalize_toml(value: Any, key: str = "") -> Any:
    """Accept unquoted numbers as cell values, and infinities as absent limits."""
    if isinstance(value, dict):
        return {name: _normalize_toml(item, name) for name, item in value.items()}
    if isinstance(value, list) and key in ("events", "missing_codes"):
        return [str(item) if type(item) in (int, float) else item for item in value]
    if isinstance(value, list) and key == "possible" and len(value) == len(_UNBOUNDED):
        return [None if a == b else a for a, b in zip(value, _UNBOUNDED, strict=True)]
    return value


def _drop_unset(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {k: _drop_unset(v, k) for k, v in value.items() if v is not None and v != {}}
    if key == "possible":
        return [b if a is None else a for a, b in zip(value, _UNBOUNDED, strict=True)]
    return value


def _format_comment(text: str) -> str:
    return "".join(f"# {line}\n" for part in text.splitlines() for line in wrap(part, 90))
