"""Detect and apply a frequency column: the number of patients that each row stands for."""

from collections.abc import Sequence
from math import comb, prod

import numpy as np
import pandas as pd

from ...arrays import Ints
from ...errors import RiskSwarmError
from ...formatting import quote_text
from ..limits import MAX_CELLS, MAX_ROWS
from ..roles import Proposal
from ..table import Table

# Matching pairs of rows that chance would give, if rows were patients.
MIN_EXPECTED_MATCHES = 6
MIN_FILLED_FRACTION = 0.75  # Of all combinations; a small table has few pairs of rows.
MIN_PAIRED_FRACTION = 0.1  # Of rows, whose combination recurs with another outcome.
MAX_COLUMNS = 30
SAMPLE_SIZE = 2000


def propose_frequency(table: Table, names: Sequence[str], outcome: str) -> Proposal | None:
    """Find a count among `names`, beside which no combination of the other columns recurs."""
    names = [*filter(None, [outcome]), *names]
    if not 3 <= len(names) <= MAX_COLUMNS or table.row_count < 4:
        return None
    frame = pd.DataFrame({name: table.get_values(name) for name in names}, copy=False)
    sample = frame.iloc[:: -(-len(frame) // SAMPLE_SIZE)]
    level_counts = {name: np.unique(sample[name], return_counts=True)[1] for name in names}
    for name in reversed(names):
        column, counts = table.get_column(name), table.get_values(name)
        others = [other for other in names if other != name]
        levels = [level_counts[other] for other in others]
        match_rate = prod(c @ (c - 1) / (len(sample) * (len(sample) - 1)) for c in levels)
        is_improbable = match_rate * comb(len(frame), 2) >= MIN_EXPECTED_MATCHES
        if (
            (is_improbable or len(frame) >= MIN_FILLED_FRACTION * prod(map(len, levels)))
            and column.kind == "number"
            and name != outcome
            and not column.unit
            and _are_counts(counts)
            and counts.max() > 2 * counts.min()  # Unlike a measurement in a factorial design.
            and not sample.duplicated(others).any()
            and not frame.duplicated(others).any()
            # A patient and a visit number are unique together too, even without the outcome.
            and (not outcome or frame.duplicated(others[1:]).mean() >= MIN_PAIRED_FRACTION)
        ):
            reason = "counts patients: each combination of the other columns has exactly one row"
            return Proposal(name, "frequency", "frequency", reason, "If not, change its role.")
    return None


def expand_rows(table: Table, name: str, rows: Ints) -> Ints:
    """Return a position in `rows` for each patient, so that folds and resamples draw patients."""
    counts = table.get_values(name)[rows]
    if table.get_column(name).kind == "category":  # A column of 1 and 2 is read as one.
        levels = pd.to_numeric(pd.Series(table.get_column(name).categories), errors="coerce")
        counts = levels.reindex(counts).to_numpy(float)
    if not (_are_counts(counts) and counts.any()):
        raise RiskSwarmError(
            f"{quote_text(name)} cannot be the frequency: it needs a whole number of patients, 0 "
            "or more, in every row. Give it another role."
        )
    max_count = min(MAX_ROWS, MAX_CELLS // len(table.columns))
    if counts.sum() > max_count:
        raise RiskSwarmError(
            f"The frequency {quote_text(name)} adds up to {counts.sum():,.0f} patients; the limit "
            f"is {max_count:,}. If it does not count patients, give it another role."
        )
    return np.repeat(np.arange(len(rows)), counts.astype(np.intp))


def _are_counts(values: np.ndarray) -> bool:
    return bool((values >= 0).all() and (values == values.round()).all())
