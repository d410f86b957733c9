"""The state of the Batch and Validate pages: an uploaded table and the choices made for it."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd
import streamlit as st

from core.data import Finding, Table
from core.model import ColumnMapping, MappingProposal, RiskModel, ScoringResult
from core.validation import ExternalValidation

type ScoredBatch = tuple[ScoringResult, pd.DataFrame, list[Finding]]


class CachedValue[T]:
    """Holds the value computed for the latest inputs."""

    def __init__(self) -> None:
        self._entry: tuple[object, T] | None = None

    @property
    def value(self) -> T | None:
        return self._entry[1] if self._entry else None

    def get_or_compute(
        self, inputs: object, compute_value: Callable[[], T], spinner_text: str = "Working"
    ) -> T:
        entry = self._entry  # Another tab's thread may replace it.
        if entry is None or entry[0] != inputs:
            with st.spinner(spinner_text):
                self._entry = entry = inputs, compute_value()
        return entry[1]


@dataclass(eq=False, repr=False)
class MatchingState:
    answers: ColumnMapping
    is_restored: bool  # The answers began as those saved for this layout.
    is_doubtful: bool  # The table contradicts the restored answers, so they need confirmation.
    is_confirmed: bool = False
    saved: ColumnMapping | None = None
    opened_names: list[str] = field(default_factory=list)  # Inputs shown at the user's request.
    token: str = field(default_factory=lambda: secrets.token_hex(8))  # Prefix of widget keys.
    # The answers plus suggestions, and their proposal.
    proposal: CachedValue[tuple[ColumnMapping, MappingProposal]] = field(
        default_factory=CachedValue
    )

    def confirm_mapping(self, mapping: ColumnMapping) -> None:
        self.answers, self.is_confirmed, self.is_doubtful = mapping, True, False


@dataclass(eq=False, repr=False)
class PatientUpload:
    """One sheet of a file. It holds all that derives from it, so that removal releases that too."""

    name: str
    content: bytes
    sheet: str | None = None  # None selects the reader's default.
    token: str = field(default_factory=lambda: secrets.token_hex(8))  # Prefix of widget keys.
    matching: dict[str, MatchingState] = field(default_factory=dict)  # By model schema digest.
    prevalence_text: str = ""  # A percentage, if the table was sampled by outcome.
    table: CachedValue[Table] = field(default_factory=CachedValue)
    with_outcome: CachedValue[Table] = field(default_factory=CachedValue)  # Derived if needed.
    scored: CachedValue[ScoredBatch] = field(default_factory=CachedValue)
    validation: CachedValue[ExternalValidation] = field(default_factory=CachedValue)


@dataclass
class UploadState:
    upload: PatientUpload | None = None

    def set_upload(self, upload: PatientUpload | None) -> None:
        self.upload = upload


@dataclass
class BatchState(UploadState):
    pass


@dataclass
class ValidateState(UploadState):
    source: str | None = None
    hospital: str = "hungary"
    by_hospital: dict[str, CachedValue[ExternalValidation]] = field(default_factory=dict)
    recalibrated: CachedValue[RiskModel] = field(default_factory=CachedValue)
