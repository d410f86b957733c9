"""Estimate the fraction of a table that a model was built from, without identifying any row.

A sketch is a Bloom filter with one hash and half of its bits set. Every training row matches it,
and so does half of all other rows, so only the match rate of many rows is informative.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from msgspec import Meta, Struct, field

from ..arrays import Floats, Ints
from ..data.column import Column
lazy from ..data.cohort import Cohort

TARGET_COINCIDENCE_RATE = 0.02
MAX_COINCIDENCE_RATE = 0.25
MAX_MISSING_FRACTION = 0.2
MAX_CANDIDATE_COLUMNS = 200
MAX_KEY_COLUMNS = 30
MAX_EXTRA_CATEGORIES = 10
CRITICAL_Z = 3.3  # One-sided p = 0.0005.


class OverlapSketch(Struct, frozen=True):
    cohort_sha256: str = field(name="cohort")
    # Not the outcome: the filter would reveal it for a patient known to be in the cohort.
    columns: Annotated[tuple[Column, ...], Meta(min_length=1)] = field(name="columns")
    bits: Annotated[bytes, Meta(min_length=1)] = field(name="bits")
    # The fraction of the cohort's patients whose key equals another patient's.
    coincidence_rate: Annotated[float, Meta(ge=0, le=1)] = field(name="coincidence_rate")


@dataclass(frozen=True)
class OverlapEstimate:
    fraction: float
    is_significant: bool


def build_sketches(
    cohort: Cohort, predictors: Sequence[Column], predictor_values: Floats
) -> tuple[OverlapSketch, ...]:
    """Sketch the rows of `cohort` by a model's `predictors`.

    If those do not distinguish patients, a second sketch adds other columns, which a new table
    may lack.
    """
    names = {column.name for column in predictors}
    other_indices = [
        index
        for index, column in enumerate(cohort.predictors)
        if column.name not in names
        and not column.expression
        and len(column.categories) <= MAX_EXTRA_CATEGORIES
    ][:MAX_CANDIDATE_COLUMNS]
    columns = [*predictors, *(cohort.predictors[index] for index in other_indices)]
    values = np.hstack([predictor_values, cohort.dataset.values[:, other_indices]])
    model_indices = list(range(min(len(predictors), MAX_CANDIDATE_COLUMNS)))
    extra_indices = list(range(len(predictors), len(columns)))
    sketches = []
    for candidates in [model_indices, *[model_indices + extra_indices] * bool(extra_indices)]:
        indices, rate = _select_key_columns(values, cohort.dataset.groups, candidates)
        if rate <= MAX_COINCIDENCE_RATE:
            hashes = _hash_distinct_rows(values[:, indices])
            bits = np.zeros(8 * max(1, round(len(hashes) / math.log(2) / 8)), dtype=bool)
            bits[hashes % len(bits)] = True
            key_columns = tuple(columns[index] for index in indices)
            sketches.append(
                OverlapSketch(cohort.table.sha256, key_columns, np.packbits(bits).tobytes(), rate)
            )
        if rate <= 2 * TARGET_COINCIDENCE_RATE:
            break
    return tuple(sketches)


def estimate_overlap(sketch: OverlapSketch, values: Floats) -> OverlapEstimate | None:
    """`values` are of `sketch.columns`. Return None if they could not show even a full overlap."""
    hashes = _hash_distinct_rows(values)
    bits = np.unpackbits(np.frombuffer(sketch.bits, np.uint8))
    fill = float(bits.mean())
    # Doubled, because another population may concentrate on the commonest values.
    null_rate = fill + (1 - fill) * min(1, 2 * sketch.coincidence_rate)
    critical_rate = null_rate + CRITICAL_Z * math.sqrt(
        null_rate * (1 - null_rate) / max(1, len(hashes))
    )
    if critical_rate >= 1 or len(hashes) < len(np.unique(np.nan_to_num(values), axis=0)) / 4:
        return None
    match_rate = float(bits[hashes % len(bits)].mean())
    chance_rate = fill + (1 - fill) * sketch.coincidence_rate
    fraction = max(0, (match_rate - chance_rate) / (1 - chance_rate))
    return OverlapEstimate(fraction, match_rate > critical_rate)


def _select_key_columns(
    values: Floats, groups: Ints, candidates: list[int]
) -> tuple[list[int], float]:
    """Return the fewest columns that distinguish patients, and their coincidence rate."""

    def compute_collision_probability(index: int) -> float:
        _, counts = np.unique(values[:, index], return_counts=True)  # NaN is one value.
        return float(np.square(counts / len(values)).sum())

    indices, rate = [], 1.0
    keys, is_complete = np.zeros(len(values), np.int64), np.ones(len(values), bool)
    for index in sorted(candidates, key=compute_collision_probability):
        is_observed = is_complete & ~np.isnan(values[:, index])
        if is_observed.mean() < 1 - MAX_MISSING_FRACTION:
            continue
        indices.append(index)
        codes, _ = pd.factorize(values[:, index].astype(np.float32), use_na_sentinel=False)
        keys, is_complete = pd.factorize(keys * len(values) + codes)[0], is_observed
        # The leave-one-out estimate of the chance that a new patient equals a training one.
        pairs = pd.DataFrame({"key": keys, "group": groups})[is_complete].drop_duplicates()
        rate = float(pairs.key.duplicated(keep=False).mean())
        if rate <= TARGET_COINCIDENCE_RATE or len(indices) == MAX_KEY_COLUMNS:
            break
    return indices, rate


def _hash_distinct_rows(values: Floats) -> np.ndarray:
    """Rows with a missing value are skipped. Single precision survives saving in any format."""
    rows = values[~np.isnan(values).any(axis=1)].astype("<f4") + np.float32(0)  # -0.0 becomes 0.0.
    digests = {hashlib.sha256(row.tobytes()).digest()[:8] for row in rows}
    return np.frombuffer(b"".join(digests), "<u8")
