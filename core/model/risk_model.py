"""The public `RiskModel` class, and its assembly from training results."""

import hashlib
import os
import platform
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import __version__
from ..arrays import Floats, Ints
from ..classifiers import get_classifier
from ..data.encode import EncodedTable, read_patient_frame, read_patients
from ..data.table import Table
from ..evidence.results import Evidence
from .column_mapping import DEFAULT_MAPPING, ColumnMapping
from .config import TrainingConfig
from .development_history import DevelopmentHistory
from .matching import encode_inputs, propose_mapping
from .overlap_sketch import build_sketches
from .pipeline import FittedPipeline
from .profile import compute_profile
from .record import CohortReference
from .scoring import FittedModel, score_encoded
from .study_spec import StudySpec
lazy from ..data.cohort import Cohort
lazy from ..data.summary import summarize_cohort
lazy from .input_selection import build_model_inputs

type PatientInput = (
    Table | pd.DataFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]] | os.PathLike[str] | str
)


class RiskModel(FittedModel, frozen=True, kw_only=True, eq=False):
    spec: StudySpec | None = None  # None if the model was saved without its study.

    def __repr__(self) -> str:
        return f"<RiskModel {self.name!r}: {', '.join(column.name for column in self.predictors)}>"

    def risk(self, patients: PatientInput, mapping: ColumnMapping = DEFAULT_MAPPING) -> Floats:
        """Return each patient's risk, or NaN for rejected rows.

        `patients` is a DataFrame, a path, a dict or a list of dicts, with the training table's
        column names, codes and units, or those of `mapping`. `assess` also returns intervals and
        warnings.
        """
        encoded = self._encode_patients(patients, mapping)
        return score_encoded(self, encoded, with_intervals=False).risk

    def assess(
        self, patients: PatientInput, mapping: ColumnMapping = DEFAULT_MAPPING
    ) -> pd.DataFrame:
        """Return one row per patient: risk, risk_low, risk_high and warnings."""
        index = patients.index if isinstance(patients, pd.DataFrame) else None
        return pd.DataFrame(
            score_encoded(self, self._encode_patients(patients, mapping)).to_columns(), index=index
        )

    def read_file(self, source: Path | bytes, name: str = "") -> Table:
        """Read a file of new patients, with the training file's parsing corrections."""
        return read_patients(source, name, self.input_columns, self.cohort.options)

    def _encode_patients(self, patients: PatientInput, mapping: ColumnMapping) -> EncodedTable:
        table = self._to_table(patients, mapping)
        return encode_inputs(self, table, propose_mapping(self, table, mapping))

    def _to_table(self, patients: PatientInput, mapping: ColumnMapping) -> Table:
        if isinstance(patients, Table):
            return patients
        if isinstance(patients, str | os.PathLike):
            return self.read_file(Path(patients))
        if isinstance(patients, Mapping) and all(np.ndim(v) == 0 for v in patients.values()):
            patients = [patients]
        return read_patient_frame(
            pd.DataFrame(patients), self.input_columns, mapping.columns.values()
        )


def assemble_model(
    cohort: Cohort,
    config: TrainingConfig,
    selected_indices: Ints,
    pipeline: FittedPipeline,
    thresholds: Mapping[str, float],
    development: DevelopmentHistory,
    evidence: Evidence,
) -> RiskModel:
    predictors = tuple(cohort.predictors[index] for index in selected_indices)
    dataset, table = cohort.dataset.take_features(selected_indices), cohort.table
    label, population = cohort.outcome.label, dataset.target.weight_to_prevalence(config.prevalence)
    distinct = dataset.drop_zero_weight_rows().target
    return RiskModel(
        id=generate_model_id(),
        name=f"{label[:1].upper()}{label[1:]}: {get_classifier(config.classifier).label}",
        created=datetime.now(UTC),
        versions=_get_versions(),
        predictors=predictors,
        profiles=tuple(
            compute_profile(column, values, population.sample_weight)
            for column, values in zip(predictors, dataset.values.T, strict=True)
        ),
        outcome=cohort.outcome,
        config=config,
        thresholds=dict(thresholds),
        threshold=thresholds["balanced"],
        average_risk=evidence.event_rate,
        stores_training_rows=stores_training_rows(pipeline),
        source=CohortReference(
            table.name, table.sha256, len(distinct), int(distinct.is_event.sum())
        ),
        cohort_digests=(table.sha256, compute_cohort_digest(dataset.values, dataset.target.labels)),
        overlap_sketches=build_sketches(cohort, predictors, dataset.values),
        patient_column=cohort.patient_column,
        development=development,
        evidence=evidence,
        cohort=summarize_cohort(cohort),
        inputs=build_model_inputs(cohort, predictors, population.sample_weight),
        pipeline=pipeline,
    )


def stores_training_rows(pipeline: FittedPipeline) -> bool:
    return (
        pipeline.preprocessor.stores_training_rows
        or get_classifier(pipeline.classifier).stores_training_rows
    )


def compute_cohort_digest(values: Floats, y: Ints) -> str:
    """Hash the cohort independently of row order and file format. No row is recoverable."""
    rows = np.column_stack([np.where(np.isnan(values), np.inf, values), y]).astype("<f8") + 0.0
    return hashlib.sha256(rows[np.lexsort(rows.T)].tobytes()).hexdigest()


def generate_model_id() -> str:
    return uuid.uuid4().hex


def _get_versions() -> dict[str, str]:
    versions = {"riskswarm": __version__, "python": platform.python_version()}
    for package in ("numpy", "scipy", "pandas", "scikit-learn", "torch"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
