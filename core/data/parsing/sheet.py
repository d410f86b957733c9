"""Types and helpers shared by the format readers."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ...errors import RiskSwarmError
from ..column import ColumnKind
from ..limits import check_unparsed_shape
from .cell_matrix import BLANK_ID, TEXT_TYPE, CellMatrix, build_vocabulary

CELLS_PER_CHUNK = 200_000


@dataclass(frozen=True)
class ColumnMetadata:
    """Column metadata from the file or a codebook."""

    name: str
    kind: ColumnKind | None = None
    label: str = ""
    unit: str = ""
    value_labels: dict[str, str] = field(default_factory=dict)
    missing_codes: tuple[str, ...] = ()
    valid_range: tuple[float, float] | None = None
    missing_range: tuple[float, float] | None = None
    is_nominal: bool = False  # The declared measurement level.


@dataclass(frozen=True)
class Dialect:
    """The detected format of a file."""

    format: str
    separator: str = ""
    encoding: str = ""
    sheet: str = ""
    sheets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sheet:
    matrix: CellMatrix
    dialect: Dialect
    # None: the header, if any, is among the rows.
    metadata: tuple[ColumnMetadata, ...] | None = None
    hidden_lines: tuple[int, ...] = ()
    hidden_sheets: tuple[str, ...] = ()


def build_cell_matrix(
    rows: Iterable[tuple[int, Sequence[str]]], stored_as_numbers: bool
) -> CellMatrix:
    """Build from (line, cells) pairs, dropping blank rows and padding short ones."""
    chunks, chunk, lines, lengths = [], list[str](), [], []
    empty_lines = []
    for line, cells in rows:
        if any(cells):
            chunk.extend(cells)
            lines.append(line)
            lengths.append(len(cells))
        elif len(cells) > 1:
            empty_lines.append(line)
        if len(chunk) > CELLS_PER_CHUNK:
            check_unparsed_shape(len(lines), len(cells))
            chunks.append(pa.array(chunk, TEXT_TYPE))
            chunk = []
    width = max(lengths, default=0)
    check_unparsed_shape(len(lines), width)
    texts = pa.chunked_array([*chunks, pa.array(chunk, TEXT_TYPE)])
    vocabulary, flat_ids = build_vocabulary(texts, stored_as_numbers)
    ids = np.full((len(lines), width), BLANK_ID, dtype=np.int32)
    sizes = np.array(lengths, dtype=np.intp)
    ids[np.arange(width) < sizes[:, None]] = flat_ids
    starts, is_filled = np.array(lines, dtype=np.intp), (ids != BLANK_ID).any(axis=1)
    empty_lines += starts[~is_filled & (sizes > 1)].tolist()
    return CellMatrix(vocabulary, ids, starts, sizes, tuple(sorted(empty_lines))).take_rows(
        is_filled
    )


@contextmanager
def translate_read_errors(format_name: str) -> Iterator[None]:
    """Re-raise any exception from a format's library as RiskSwarmError."""
    try:
        yield
    except RiskSwarmError:
        raise
    except Exception as error:
        raise RiskSwarmError(
            f"This {format_name} file cannot be opened: it is damaged, incomplete or protected "
            "by a password. Save it again, or export it as CSV."
        ) from error
