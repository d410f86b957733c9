"""The RiskSwarm engine."""

lazy from .data.cohort_spec import CohortDecisions, OutcomeSpec
lazy from .data.derivation import Derivation
lazy from .data.options import Correction, ReadOptions
lazy from .data.reader import read_table
lazy from .errors import RiskSwarmError
lazy from .estimators import RiskClassifier, SwarmSelector
lazy from .model.column_mapping import ColumnMapping
lazy from .model.study_spec import StudySpec, TrainingSpec
lazy from .persistence.mapping_store import load_mapping
lazy from .persistence.storage import load_model, save_model
lazy from .persistence.study_file import load_study
lazy from .study.run import run_study

__version__ = "0.1.0"
__all__ = [
    "CohortDecisions",
    "ColumnMapping",
    "Correction",
    "Derivation",
    "OutcomeSpec",
    "ReadOptions",
    "RiskClassifier",
    "RiskSwarmError",
    "StudySpec",
    "SwarmSelector",
    "TrainingSpec",
    "load_mapping",
    "load_model",
    "load_study",
    "read_table",
    "run_study",
    "save_model",
]
