"""The matching step for new tables: propose a mapping, and list what the data cannot settle."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..data.column import Column
from ..data.encode import EncodedTable, encode_outcome, encode_table
from ..data.outcome import parse_outcome_column
from ..data.parsing.categories import normalize_category
from ..data.parsing.units import group_by_suffix
from ..data.table import Table
from ..errors import RiskSwarmError
from ..formatting import format_list, format_quoted_list, quote_text
from .category_coding import (
    MAX_CODING_VALUES,
    CodingStatus,
    ObservedCoding,
    assess_coding,
    observe_coding,
    suggest_recoding,
)
from .column_mapping import DEFAULT_MAPPING, ColumnMapping
from .column_suggestions import suggest_columns
from .profile import FeatureProfile
from .record import ModelRecord
from .unit_conversion import (
    MODEL_UNIT,
    UnitMismatch,
    detect_unit_mismatch,
    find_conversion,
    get_model_unit,
    list_conversions,
)
from .value_formatting import format_number

PLACEHOLDER = "?"  # In `Question.answer`, a part that has no suggestion.


@dataclass(frozen=True)
class Question:
    kind: Literal["column", "values", "unit", "outcome"]
    name: str  # Of the model's input or outcome.
    message: str
    answer: ColumnMapping  # The form of an answer, with any suggestion filled in.
    is_blocking: bool  # Otherwise the table can be scored, with fewer values or rows.
    unit_choices: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class MappingProposal:
    mapping: ColumnMapping  # The answers, and what the table itself declares.
    questions: list[Question]
    # These are keyed by input name.
    sources: dict[str, str]
    codings: dict[str, ObservedCoding]
    unit_mismatches: dict[str, UnitMismatch]
    unit_errors: dict[int, list[str]] = field(default_factory=dict)  # By row.

    @property
    def blocking_questions(self) -> list[Question]:
        return [question for question in self.questions if question.is_blocking]


class UnansweredQuestionsError(RiskSwarmError):
    """The table cannot be used until `questions` are answered."""

    def __init__(self, questions: list[Question]) -> None:
        super().__init__(format_questions(questions, lambda answer: f"mapping={answer!r}"))
        self.questions = questions

    def __reduce__(self) -> tuple[type, tuple[list[Question]]]:
        return type(self), (self.questions,)


def format_questions(
    questions: list[Question], format_answer: Callable[[ColumnMapping], str]
) -> str:
    answer = DEFAULT_MAPPING
    for question in questions:
        answer = answer.merge(question.answer)
    text = format_answer(answer)
    instruction = f", replacing each {PLACEHOLDER}" if PLACEHOLDER in text else ""
    messages = [
        f"{question.message[:-1]} ({' or '.join(question.unit_choices)})."
        if question.unit_choices
        else question.message
        for question in questions
    ]
    return (
        f"{' '.join(messages)} To answer, check this against the table's data dictionary and add "
        f"it{instruction}: {text}"
    )


def propose_mapping(
    model: ModelRecord,
    table: Table,
    answers: ColumnMapping = DEFAULT_MAPPING,
    *,
    needs_outcome: bool = False,
) -> MappingProposal:
    """Complete `answers` with what `table` declares. A suggestion is never applied unasked."""
    inputs = list(zip(model.input_columns, model.input_profiles, strict=True))
    # Without the recodings, so that the questions describe the table as written.
    encoded = replace(answers, values={}).encode_table(model, table, ignore_limits=True)
    declared_units = {
        column.name: unit
        for column, profile in inputs
        if column.name not in answers.units and column.name in encoded.sources
        if (unit := _find_declared_unit(column, profile, table, encoded.sources[column.name]))
    }
    mapping = replace(answers, units=declared_units | answers.units)

    codings, mismatches, unit_questions = {}, {}, []
    unit_errors: dict[int, list[str]] = defaultdict(list)
    for (column, profile), values in zip(inputs, encoded.values.T, strict=True):
        name, source = column.name, encoded.sources.get(column.name)
        if column.kind == "category" and source and not column.component:
            unknown_texts = encoded.unknown_categories.get(name, set())
            labels = table.get_column(source).value_labels
            codings[name] = observe_coding(
                column, table.get_cells(source), values, unknown_texts, labels
            )
        elif name not in mapping.units and (
            mismatch := detect_unit_mismatch(column, profile, values)
        ):
            mismatches[name] = mismatch
            unit_questions.append(_make_unit_question(column, profile, values, mismatch))
            for row in np.flatnonzero(mismatch.rows).tolist():
                unit_errors[row].append(
                    _describe_unit_doubt(column, profile, mismatch, values[row])
                )

    questions = list(_generate_value_questions(inputs, codings, answers))
    questions += unit_questions
    if needs_outcome:
        mapping, outcome_question = _match_outcome(model, table, mapping, encoded)
        questions += [outcome_question] if outcome_question else []
    questions[:0] = _generate_column_questions(inputs, table, mapping, encoded)
    return MappingProposal(
        mapping, questions, encoded.sources, codings, mismatches, dict(unit_errors)
    )


def apply_suggestions(
    model: ModelRecord, table: Table, answers: ColumnMapping, *, needs_outcome: bool = False
) -> tuple[ColumnMapping, MappingProposal]:
    """Return `answers` plus the suggestions, for the user to confirm, and their proposal."""
    proposal = propose_mapping(model, table, answers, needs_outcome=needs_outcome)
    for kind in ("column", "values"):  # A suggested column may have other codes.
        draft = answers
        for question in (question for question in proposal.questions if question.kind == kind):
            columns = _drop_placeholders(question.answer.columns)
            values = _drop_placeholders(question.answer.values.get(question.name, {}))
            draft = draft.merge(ColumnMapping(columns, {question.name: values} if values else {}))
        if draft != answers:
            answers = draft
            proposal = propose_mapping(model, table, answers, needs_outcome=needs_outcome)
    return answers, proposal


def _drop_placeholders(entries: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in entries.items() if value != PLACEHOLDER}


def encode_inputs(
    model: ModelRecord, table: Table, proposal: MappingProposal, impossible_as_missing: bool = False
) -> EncodedTable:
    """Raise if a column or coding is unsettled. An unsettled unit rejects the rows it concerns."""
    if any(question.kind != "unit" for question in proposal.blocking_questions):
        raise UnansweredQuestionsError(proposal.blocking_questions)
    encoded = proposal.mapping.encode_table(
        model, table, impossible_as_missing=impossible_as_missing
    )
    for row, messages in proposal.unit_errors.items():
        encoded.errors.setdefault(row, []).extend(messages)
    return encoded


def _find_declared_unit(column: Column, profile: FeatureProfile, table: Table, source: str) -> str:
    """Return the unit that follows every number, or another unit than the model's in the header."""
    if column.kind != "number" or column.component:
        return ""
    suffixes = list(group_by_suffix(table.get_cells(source)))
    if len(suffixes) == 1 and suffixes[0] not in ("", "%"):
        return suffixes[0] if find_conversion(column, profile, suffixes[0]) else ""
    metadata = table.metadata.get(source)
    units = [metadata.unit if metadata else "", *re.findall(r"[(\[]([^()\[\]]+)[)\]]$", source)]
    for unit in filter(None, units):
        conversion = find_conversion(column, profile, unit)
        if conversion and conversion.factor != 1 and unit != "%":
            return unit
    return ""


def _generate_column_questions(
    inputs: list[tuple[Column, FeatureProfile]],
    table: Table,
    mapping: ColumnMapping,
    encoded: EncodedTable,
) -> Iterator[Question]:
    unmatched = {*encoded.absent_predictors} - {*mapping.columns}
    if not unmatched:
        return
    absent = [(column, profile) for column, profile in inputs if column.name in unmatched]
    used_names = {*encoded.sources.values(), mapping.outcome}
    free_names = [name for name in table.names if name not in used_names]
    suggestions = suggest_columns(absent, table, free_names)
    # With several suggestions, the table follows another naming scheme.
    is_blocking = len(suggestions) > 1
    for column, _ in absent if free_names else ():
        suggestion = suggestions.get(column.name)
        message = f"No column is called {quote_text(column.name)}" + (
            f", but it may be {quote_text(suggestion)}." if suggestion else "."
        )
        answer = ColumnMapping({column.name: suggestion or PLACEHOLDER})
        yield Question("column", column.name, message, answer, is_blocking and bool(suggestion))


def _generate_value_questions(
    inputs: Iterable[tuple[Column, FeatureProfile]],
    codings: dict[str, ObservedCoding],
    answers: ColumnMapping,
) -> Iterator[Question]:
    categorical = [(c, profile, codings[c.name]) for c, profile in inputs if c.name in codings]
    statuses = [assess_coding(coding, profile) for _, profile, coding in categorical]
    has_other_codes = any(
        status == CodingStatus.DIFFERENT and coding.is_numeric
        for status, (_, _, coding) in zip(statuses, categorical, strict=True)
    )
    for (column, profile, coding), status in zip(categorical, statuses, strict=True):
        recoding = answers.values.get(column.name)
        if recoding == {}:
            continue
        answered = {normalize_category(v): category for v, category in (recoding or {}).items()}
        # Once one known code has another meaning, none of the others can be assumed.
        is_different = status >= (
            CodingStatus.DOUBTFUL if has_other_codes else CodingStatus.DIFFERENT
        ) or (coding.is_numeric and _changes_known_code(column, answered))
        doubtful = coding.counts if is_different and coding.is_numeric else coding.unknown_values
        values = [value for value in doubtful if normalize_category(value) not in answered]
        if not values:
            continue
        suggestions = {}
        if len(coding.counts) <= MAX_CODING_VALUES:
            suggestions = suggest_recoding(coding, column, profile, is_different=is_different)
        answer = {
            value: suggestions.get(value, PLACEHOLDER) for value in values[:MAX_CODING_VALUES]
        }
        known = [
            category if label == category else f"{category} = {label}"
            for category in column.categories
            for label in [column.get_value_label(category)]
        ]
        problem = "may be coded differently" if is_different else "has unknown values"
        message = (
            f"{quote_text(column.title)} {problem}: the table has {format_quoted_list(values, 8)}, "
            f"and the model has {format_list(known, 12)}."
        )
        # After a partial answer, a stray value rejects only its row.
        is_blocking = is_different and (
            recoding is None
            or coding.is_systematic(values)
            or any(coding.codes[value] is not None for value in values)
        )
        mapping = ColumnMapping(values={column.name: (recoding or {}) | answer})
        yield Question("values", column.name, message, mapping, is_blocking)


def _changes_known_code(column: Column, recoding: dict[str, str]) -> bool:
    return any(
        recoding.get(normalize_category(category))
        not in (None, "", category, column.get_value_label(category))
        for category in column.categories
    )


def _describe_unit_doubt(
    column: Column, profile: FeatureProfile, mismatch: UnitMismatch, value: float
) -> str:
    model_unit = get_model_unit(column, profile)
    low, high = map(format_number, profile.value_range)
    best = mismatch.conversions[0]
    other_unit = best.unit if best in list_conversions(column, profile) else "another unit"
    return (
        f"{column.title}: {format_number(value)} may be in {other_unit}, as the model's patients "
        f"had {low} to {high}{f' {model_unit}' if model_unit else ''}. Confirm its unit"
    )


def _make_unit_question(
    column: Column, profile: FeatureProfile, values: Floats, mismatch: UnitMismatch
) -> Question:
    example = np.quantile(values[mismatch.rows], 0.5, method="lower")
    message = f"{_describe_unit_doubt(column, profile, mismatch, example)}."
    units = [*(conversion.unit for conversion in mismatch.conversions[:3]), MODEL_UNIT]
    answer = ColumnMapping(units={column.name: PLACEHOLDER})
    return Question("unit", column.name, message, answer, mismatch.is_whole_column, units)


def _match_outcome(
    model: ModelRecord, table: Table, mapping: ColumnMapping, encoded: EncodedTable
) -> tuple[ColumnMapping, Question | None]:
    """The event is inferred only from the model's own outcome column and values."""
    outcome = model.outcome
    own_name = encode_table(table, [outcome.column]).sources.get(outcome.column.name, "")
    name = table.get_column(mapping.outcome).name if mapping.outcome else own_name
    mapping = replace(mapping, outcome=name)

    def make_question(message: str) -> tuple[ColumnMapping, Question]:
        answer = ColumnMapping(outcome=name or PLACEHOLDER, events=(PLACEHOLDER,))
        return mapping, Question("outcome", outcome.column.name, message, answer, True)

    if not name:
        return make_question(
            f"The table has no column {quote_text(outcome.column.name)} for the outcome."
        )
    if name in encoded.sources.values():
        raise RiskSwarmError(f"{quote_text(name)} cannot be both the outcome and a predictor.")
    if mapping.events:
        return mapping, None
    try:
        column, codes = parse_outcome_column(table, name)
    except RiskSwarmError as error:
        return make_question(str(error))
    problem = (
        f"The outcome {quote_text(name)} has {format_quoted_list(column.categories, 12)}; the "
        f"model has {format_quoted_list(outcome.events)} for the event ({outcome.label}) and "
        f"{format_quoted_list(outcome.non_events)} for no event. Which values are the event?"
    )
    try:
        is_event = encode_outcome(table, outcome, {outcome.column.name: name})
    except RiskSwarmError:
        return make_question(problem)
    is_coded = any(category[:1].isdigit() for category in column.categories)
    if {0, 1} - set(is_event.tolist()) or (name != own_name and is_coded):
        return make_question(problem)
    event_codes = np.unique(codes[(is_event == 1) & ~np.isnan(codes)]).astype(int)
    return replace(mapping, events=tuple(column.categories[code] for code in event_codes)), None
