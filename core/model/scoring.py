"""Score new patients, with 95% intervals and per-row warnings."""

import os
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from threadpoolctl import threadpool_limits

from ..arrays import Bools, Floats
from ..data.column import Column
from ..data.encode import EncodedTable
from ..data.table import Table
from ..errors import RiskSwarmError
from ..formatting import format_list
from .column_mapping import DEFAULT_MAPPING, ColumnMapping
from .inputs import derive_predictors, list_rule_inputs
from .matching import encode_inputs, propose_mapping
from .pipeline import FittedPipeline
from .profile import FeatureProfile
from .record import ModelRecord
from .sampling_interval import predict_sampling_interval
from .value_formatting import format_number, format_reference_values, format_value

type RowMessages = dict[int, list[str]]  # Keyed by row index; sparse.

CHUNK_CELLS = 100_000  # Rows are scored in chunks to bound memory use.
MAX_THREADS = 4
MAX_LISTED_NAMES = 40
MARGINALIZED_PREFIX = "Unknown, so the risk is averaged over the likely values"


class FittedModel(ModelRecord, frozen=True, kw_only=True, eq=False):
    pipeline: FittedPipeline
    refits: tuple[FittedPipeline, ...] = ()  # For the sampling interval of a format 1 model.


@dataclass(frozen=True)
class ScoringResult:
    values: Floats  # (rows, predictors), before imputation.
    risk: Floats  # NaN for rejected rows, as are `low` and `high`.
    low: Floats
    high: Floats
    too_few_observed: Bools
    errors: RowMessages
    warnings: RowMessages
    imputations: RowMessages
    imputation_prefix: str  # Precedes a row's list of unknown predictors.

    def format_warnings(self) -> list[str]:
        texts = [""] * len(self.risk)
        for row in self.warnings.keys() | self.imputations.keys():
            imputations = (
                [f"{self.imputation_prefix}: {'; '.join(self.imputations[row])}."]
                if row in self.imputations
                else []
            )
            texts[row] = " ".join([*self.warnings.get(row, ()), *imputations])
        for row, reasons in self.errors.items():
            texts[row] = " ".join(["No risk given.", *reasons])
        return texts

    def to_columns(self) -> dict[str, Any]:
        risks = {"risk": self.risk, "risk_low": self.low, "risk_high": self.high}
        return risks | {"warnings": self.format_warnings()}


def get_min_observed_count(feature_count: int) -> int:
    """A third of the predictors. With fewer, unknown values would dominate the risk."""
    return -(-feature_count // 3)


def score_table(
    model: FittedModel, table: Table, mapping: ColumnMapping = DEFAULT_MAPPING
) -> ScoringResult:
    return score_encoded(model, encode_inputs(model, table, propose_mapping(model, table, mapping)))


def score_encoded(
    model: FittedModel, encoded: EncodedTable, *, with_intervals: bool = True
) -> ScoringResult:
    if len(encoded.absent_predictors) == len(model.input_columns):
        names = format_list(encoded.absent_predictors, MAX_LISTED_NAMES)
        raise RiskSwarmError(f"The table has none of the model's predictors, which are: {names}.")
    input_values = encoded.values
    encoded = derive_predictors(model.inputs, model.predictors, encoded)
    values = encoded.values
    errors = _punctuate_messages(encoded.errors)
    warnings = _punctuate_messages(encoded.notes)
    feature_count, observed_counts = (
        len(model.predictors),
        np.count_nonzero(~np.isnan(values), axis=1),
    )
    accepted = np.ones(len(values), dtype=bool)
    accepted[list(errors)] = False
    too_few_observed = accepted & (observed_counts < get_min_observed_count(feature_count))
    accepted &= ~too_few_observed
    for row in np.flatnonzero(too_few_observed).tolist():
        errors[row].append(
            f"Too little is known: {observed_counts[row]} of the model's {feature_count} "
            f"predictors, where a risk needs at least {get_min_observed_count(feature_count)}."
        )

    risk, low, high = np.full((3, len(values)), np.nan)
    if accepted.any():
        risk[accepted], low[accepted], high[accepted] = _predict_risks(
            model, values[accepted], with_intervals
        )
    for row in np.flatnonzero(accepted & np.isnan(risk)).tolist():
        errors[row].append("The model cannot compute a risk from values so extreme.")
    for column, profile, column_values in _list_profiled_columns(model, input_values, values):
        for row in np.flatnonzero(accepted & _is_out_of_range(profile, column_values)).tolist():
            warnings[row].append(_format_range_warning(column, profile, column_values[row]))
    missing = np.isnan(values) & accepted[:, None]
    for index in model.pipeline.preprocessor.features_with_missing_indicator:
        for row in np.flatnonzero(missing[:, index]).tolist():
            warnings[row].append(_format_missingness_warning(model.predictors[index]))
    if model.pipeline.marginalizer:
        prefix, imputations = MARGINALIZED_PREFIX, _list_missing_titles(model, missing)
    else:
        imputes_mean = model.pipeline.preprocessor.imputes_mean
        prefix = f"Unknown, so filled in{' with the average' if imputes_mean else ''}"
        imputations = _describe_imputations(model, values, missing)
    return ScoringResult(
        values, risk, low, high, too_few_observed, dict(errors), dict(warnings), imputations, prefix
    )


def _list_profiled_columns(
    model: FittedModel, input_values: Floats, values: Floats
) -> Iterator[tuple[Column, FeatureProfile, Floats]]:
    """Yield the predictors, and the other inputs on which they depend."""
    yield from zip(model.predictors, model.profiles, values.T, strict=True)
    if inputs := model.inputs:
        skipped = (*model.predictors, *list_rule_inputs(inputs, model.predictors))
        skipped_names = {column.name for column in skipped}
        triples = zip(inputs.columns, inputs.profiles, input_values.T, strict=True)
        yield from (triple for triple in triples if triple[0].name not in skipped_names)


def _predict_risks(model: FittedModel, values: Floats, with_intervals: bool) -> Floats:
    """Return shape (3, rows): risk, lower bound and upper bound."""

    def score_chunk(chunk: Floats) -> Floats:
        with np.errstate(all="ignore"):  # Overflow yields NaN, which rejects the row.
            if not with_intervals:
                return replace(model.pipeline, posterior=None).predict_interval(chunk)
            if model.refits:
                return predict_sampling_interval(model.pipeline, model.refits, chunk)
            return model.pipeline.predict_interval(chunk)

    first, *rest = np.array_split(values, min(len(values), 1 + values.size // CHUNK_CELLS))
    # Score the first chunk serially, so that a classifier's lazy initialisation runs once.
    results = [score_chunk(first)]
    if rest:
        thread_count = min(MAX_THREADS, os.cpu_count() or 1)
        with threadpool_limits(1), ThreadPoolExecutor(thread_count) as pool:
            results += pool.map(score_chunk, rest)
    return np.hstack(results)


def _list_missing_titles(model: FittedModel, missing: Bools) -> RowMessages:
    titles = np.array([column.title for column in model.predictors], dtype=object)
    return {row: titles[missing[row]].tolist() for row in np.flatnonzero(missing.any(1)).tolist()}


def _describe_imputations(model: FittedModel, values: Floats, missing: Bools) -> RowMessages:
    """The values that a model without a predictor distribution (format 1) fills in."""
    preprocessor = model.pipeline.preprocessor
    if not missing.any():
        return {}
    reference_texts = format_reference_values(model.predictors, model.profiles, preprocessor)
    imputed = preprocessor.impute(values) if preprocessor.stores_training_rows else None
    imputations: RowMessages = defaultdict(list)
    for index, column in enumerate(model.predictors):
        default_text = f"{column.title} = {reference_texts[index]}"
        if preprocessor.imputes_mean:  # The mean of one-hot columns is not a category.
            default_text = (
                f"{column.title} ({reference_texts[index]})"
                if column.kind == "number"
                else column.title
            )
        for row in np.flatnonzero(missing[:, index]).tolist():
            row_text = (
                None
                if imputed is None
                else f"{column.title} = {format_value(column, imputed[row, index])}"
            )
            imputations[row].append(row_text or default_text)
    return dict(imputations)


def _is_out_of_range(profile: FeatureProfile, values: Floats) -> Bools:
    """Mask of values outside the training range or in unobserved categories."""
    if profile.proportions:
        return np.isin(values, np.flatnonzero(np.equal(profile.proportions, 0)))
    low, high = profile.value_range
    return (values < low) | (values > high)


def _punctuate_messages(messages: RowMessages) -> RowMessages:
    return defaultdict(list, {row: [f"{m}." for m in texts] for row, texts in messages.items()})


def _format_missingness_warning(column: Column) -> str:
    return (
        f"The model's patients with no value for {column.title} fared differently from those with "
        "one, and this risk includes that difference. It may not apply if the value is unknown "
        "for another reason."
    )


def _format_range_warning(column: Column, profile: FeatureProfile, value: float) -> str:
    prefix = f"{column.title} is {format_value(column, value)}"
    if profile.proportions:
        return f"{prefix}, which none of the model's patients had."
    low, high = map(format_number, profile.value_range)
    return f"{prefix}, outside the range of the model's patients ({low} to {high})."
