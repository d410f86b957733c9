"""Convert between a `ColumnMapping` and the options of `predict` and `validate`."""

import shlex
from argparse import Namespace

from ..errors import RiskSwarmError
from ..model.column_mapping import DEFAULT_MAPPING, ColumnMapping
lazy from ..persistence.mapping_store import load_mapping


def read_mapping(arguments: Namespace) -> ColumnMapping:
    """The other options override the mapping file."""
    from_file = load_mapping(arguments.mapping) if arguments.mapping else DEFAULT_MAPPING
    values: dict[str, dict[str, str]] = {}
    for name, *pairs in arguments.recode:
        values.setdefault(name, {}).update(_parse_pairs("--recode", pairs))
    return from_file.merge(
        ColumnMapping(
            _parse_pairs("--column", arguments.column),
            values,
            _parse_pairs("--unit", arguments.unit),
            getattr(arguments, "outcome", None) or "",
            tuple(getattr(arguments, "event", ())),
        )
    )


def format_mapping_options(mapping: ColumnMapping) -> str:
    words = []
    for name, source in mapping.columns.items():
        words += ["--column", f"{name}={source}"]
    for name, recoding in mapping.values.items():
        # A leading space keeps a value such as -1 from being parsed as an option.
        pairs = (f"{' ' * v.startswith('-')}{v}={category}" for v, category in recoding.items())
        words += ["--recode", name, *pairs]
    for name, unit in mapping.units.items():
        words += ["--unit", f"{name}={unit}"]
    words += ["--outcome", mapping.outcome] if mapping.outcome else []
    for event in mapping.events:
        words += ["--event", event]
    # The placeholder needs no quotes, because it is to be replaced.
    return " ".join(
        w if shlex.quote(w.replace("?", "x"))[0] != "'" else shlex.quote(w) for w in words
    )


def _parse_pairs(option: str, texts: list[str]) -> dict[str, str]:
    pairs = {}
    for text in texts:
        # "<=50=>=50" splits at the "=" that is not part of a comparison.
        index = next(
            (i for i, c in enumerate(text) if c == "=" and text[i - 1 : i] not in ("", "<", ">")),
            -1,
        )
        if index < 0:
            raise RiskSwarmError(f"{option} got '{text}'; expected NAME=VALUE.")
        pairs[text[:index].strip()] = text[index + 1 :].strip()
    return pairs
