"""The matching step of Batch and Validate: columns, category values, units and outcome."""

from copy import replace
from functools import partial

import streamlit as st

from core.data import Column, Table, format_category, parse_outcome_column
from core.model import (
    DEFAULT_MAPPING,
    MAX_CODING_VALUES,
    ColumnMapping,
    FeatureProfile,
    MappingProposal,
    RiskModel,
    apply_suggestions,
    fits_better_unmapped,
)
from core.persistence import compute_schema_digest, serialize_mapping
from core.reporting import escape_markdown
from pages.parts.external.state import MatchingState, PatientUpload
from pages.parts.external.unit_select import select_unit
from pages.parts.state import bind_value, get_workspace

MAX_SHOWN_INPUTS = 40
_ABSENT_LABEL = "Not in this table"


def match_table(
    model: RiskModel, upload: PatientUpload, table: Table, *, needs_outcome: bool = False
) -> ColumnMapping | None:
    """Show the matching step. Return the mapping once nothing awaits an answer."""
    store = get_workspace().library.mappings
    digest = compute_schema_digest(model)
    if digest not in upload.matching:
        restored = store.restore_mapping(model, table)
        upload.matching[digest] = MatchingState(
            restored,
            is_restored=restored != DEFAULT_MAPPING,
            is_doubtful=fits_better_unmapped(model, table, restored),
        )
    state = upload.matching[digest]
    draft, proposal = state.proposal.get_or_compute(
        state.answers,
        lambda: apply_suggestions(model, table, state.answers, needs_outcome=needs_outcome),
        "Matching the table to the model",
    )
    editor = _MappingEditor(model, table, state, draft, proposal)
    if needs_outcome:
        editor.show_outcome()
    is_unconfirmed = draft != state.answers or state.is_doubtful
    editor.show_inputs(is_unconfirmed)
    if is_unconfirmed or proposal.blocking_questions:
        return None
    if state.answers != state.saved:
        store.save_mapping(model, table, state.answers)
        state.saved = state.answers
    return proposal.mapping


class _MappingEditor:
    """The widgets show `draft`, the answers plus suggestions, and write to `state.answers`."""

    def __init__(
        self,
        model: RiskModel,
        table: Table,
        state: MatchingState,
        draft: ColumnMapping,
        proposal: MappingProposal,
    ) -> None:
        self._model, self._table, self._state = model, table, state
        self._draft, self._proposal = draft, proposal
        self._questions = {(q.kind, q.name): q for q in proposal.questions}

    def show_outcome(self) -> None:
        mapping, state = self._proposal.mapping, self._state

        def set_outcome(name: str | None, events: list[str]) -> None:
            state.answers = replace(state.answers, outcome=name or "", events=tuple(events))

        left, right = st.columns(2)
        name = left.selectbox(
            "Outcome column",
            [name for name in self._table.names if name not in self._proposal.sources.values()],
            index=None,
            placeholder="Choose the column that says what happened",
            **bind_value(
                f"{state.token}_outcome", mapping.outcome or None, partial(set_outcome, events=[])
            ),
        )
        if name is None:
            return
        column, _ = parse_outcome_column(self._table, name)
        right.multiselect(
            f"Values that mean {escape_markdown(self._model.outcome.label)}",
            list(dict.fromkeys([*column.categories, *mapping.events])),
            format_func=partial(format_category, column),
            **bind_value(
                f"{state.token}_events_{name}", list(mapping.events), partial(set_outcome, name)
            ),
        )

    def show_inputs(self, is_unconfirmed: bool) -> None:
        state, mapping = self._state, self._proposal.mapping
        inputs = {
            column.name: (column, profile)
            for column, profile in zip(
                self._model.input_columns, self._model.input_profiles, strict=True
            )
        }
        questions = [q for q in self._proposal.questions if q.kind != "outcome"]
        blocking = [q.name for q in questions if q.is_blocking]
        names = [*blocking, *state.opened_names, *mapping.columns, *mapping.values, *mapping.units]
        shown = set([*dict.fromkeys([*names, *(q.name for q in questions)])][:MAX_SHOWN_INPUTS])
        needs_answer = bool(blocking) or is_unconfirmed
        if needs_answer:
            st.info(self._describe_task(is_unconfirmed), icon=":material/rule:")
        is_open = needs_answer or (bool(shown) and not (state.is_restored or state.is_confirmed))
        found_count = len(self._proposal.sources)
        title = "Columns, codes and units" + ", as you matched them last time" * state.is_restored
        with st.expander(title, expanded=is_open, icon=":material/join_inner:"):
            st.caption(
                f"{found_count:,} of the {len(inputs):,} columns that the model reads are matched."
            )
            for name in (name for name in inputs if name in shown):
                self._show_input(*inputs[name])
            with st.container(horizontal=True, vertical_alignment="bottom"):
                if others := [name for name in inputs if name not in shown]:
                    st.selectbox(
                        "Change the column, unit or codes of",
                        others,
                        index=None,
                        format_func=lambda name: inputs[name][0].title,
                        placeholder="Choose a predictor",
                        width=320,
                        **bind_value(
                            f"{state.token}_other",
                            None,
                            lambda name: state.opened_names.extend(filter(None, [name])),
                        ),
                    )
                if state.answers != DEFAULT_MAPPING and not needs_answer:
                    st.download_button(
                        "Save for the command line",
                        serialize_mapping(state.answers),
                        file_name="mapping.toml",
                        on_click="ignore",
                        type="tertiary",
                        icon=":material/download:",
                    )
            if is_unconfirmed:
                st.button(
                    "Confirm the matches",
                    on_click=state.confirm_mapping,
                    args=(self._draft,),
                    disabled=bool(blocking),
                    type="primary",
                    icon=":material/check:",
                )

    def _describe_task(self, is_unconfirmed: bool) -> str:
        if self._state.is_doubtful:
            return (
                "**Check last time’s matches.** This table has the same columns, but its values "
                "fit the model better without the codes or units that you gave then."
            )
        return "**This table is not written as the model expects.** " + (
            "Check the suggestions against its data dictionary, fill in any gaps, and confirm."
            if is_unconfirmed
            else "Answer below, from its data dictionary."
        )

    def _show_input(self, column: Column, profile: FeatureProfile) -> None:
        name, state, sources = column.name, self._state, self._proposal.sources
        source, key = sources.get(name), f"{state.token}_{name}"
        taken = {*sources.values(), self._proposal.mapping.outcome} - {source}
        left, right = st.container(border=True).columns([1, 3])
        left.selectbox(
            f"**{escape_markdown(column.title)}**",
            ["", *(option for option in self._table.names if option not in taken)],
            format_func=lambda option: option or _ABSENT_LABEL,
            **bind_value(f"{key}_column", source or "", partial(self._set_column, name)),
        )
        with right:
            if name in self._proposal.codings:
                self._show_values(column, profile, f"{key}_{source}")
            elif source and column.kind == "number":
                unit_area, message_area = st.columns([1, 2], vertical_alignment="bottom")
                with unit_area:
                    select_unit(
                        column,
                        profile,
                        self._proposal.mapping.units.get(name),
                        self._proposal.unit_mismatches.get(name),
                        f"{key}_unit",
                        lambda unit: self._add_answer(name, ColumnMapping(units={name: unit})),
                    )
                if question := self._questions.get(("unit", name)):
                    message_area.caption(escape_markdown(question.message))

    def _show_values(self, column: Column, profile: FeatureProfile, key: str) -> None:
        name, coding = column.name, self._proposal.codings[column.name]
        recoding, question = self._draft.values.get(name, {}), self._questions.get(("values", name))
        unanswered = question.answer.values[name] if question else {}
        proportions = dict(zip(column.categories, profile.proportions, strict=False))
        row_count = sum(coding.counts.values())

        def format_option(category: str) -> str:
            suffix = f" ({proportions[category]:.0%})" if category in proportions else ""
            return column.get_value_label(category) + suffix if category else "Unknown"

        def set_value(value: str, category: str | None) -> None:
            answered = self._state.answers.values.get(name, {})
            updated = {v: c for v, c in (answered | {value: category}).items() if c is not None}
            self._add_answer(name, ColumnMapping(values={name: updated}))
            if not updated:  # An empty recoding would confirm the model's own.
                del self._state.answers.values[name]

        with st.grid(min_column_width=200, vertical_alignment="bottom"):
            for value in list(coding.counts)[:MAX_CODING_VALUES]:
                code = None if value in unanswered else coding.codes[value]
                category = recoding.get(value, None if code is None else column.categories[code])
                label = f"“{value}” ({coding.counts[value] / row_count:.0%} of rows) means"
                st.selectbox(
                    escape_markdown(label),
                    [*column.categories, ""],
                    index=None,
                    format_func=format_option,
                    placeholder="Choose",
                    **bind_value(f"{key}_value_{value}", category, partial(set_value, value)),
                )
        is_suggested = recoding != self._state.answers.values.get(name, {})
        if is_suggested or (question and question.is_blocking):
            with st.container(horizontal=True, vertical_alignment="center"):
                if coding.is_numeric:
                    st.caption(
                        "Suggested only from how common each value is. " * is_suggested
                        + "A meaning’s percentage is among the model’s patients.",
                    )
                if any(code is not None for code in coding.codes.values()):
                    st.button(
                        "These are the model’s own codes",
                        key=f"{key}_same",
                        on_click=self._add_answer,
                        args=(name, ColumnMapping(values={name: {}})),
                        type="tertiary",
                        icon=":material/equal:",
                        help="Reads the column as written. A row with another value gets no risk.",
                    )

    def _add_answer(self, name: str, answer: ColumnMapping) -> None:
        """An answer about a suggested column also accepts that column."""
        columns = {name: self._draft.columns[name]} if name in self._draft.columns else {}
        self._state.answers = self._state.answers.merge(replace(answer, columns=columns))

    def _set_column(self, name: str, source: str) -> None:
        answers = self._state.answers
        self._state.answers = replace(
            answers,
            columns=answers.columns | {name: source},
            values={key: value for key, value in answers.values.items() if key != name},
            units={key: value for key, value in answers.units.items() if key != name},
        )
