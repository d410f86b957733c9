"""The fitted model: configuration, preprocessing, scoring and explanation."""

lazy from .category_coding import MAX_CODING_VALUES
lazy from .column_mapping import DEFAULT_MAPPING, ColumnMapping
lazy from .config import ClinicalTest, TrainingConfig
lazy from .development_history import ConvergenceTrace
lazy from .distribution_shift import fits_better_unmapped, generate_shift_findings, measure_shifts
lazy from .explanation import Explanation, explain_prediction
lazy from .matching import MappingProposal, apply_suggestions, encode_inputs, propose_mapping
lazy from .profile import FeatureProfile
lazy from .record import ModelRecord
lazy from .risk_model import RiskModel
lazy from .scoring import ScoringResult, get_min_observed_count, score_encoded, score_table
lazy from .study_spec import StudySpec, TrainingSpec
lazy from .unit_conversion import (
    MODEL_UNIT,
    Conversion,
    UnitMismatch,
    find_conversion,
    get_model_unit,
    list_conversions,
    parse_conversion,
)
lazy from .value_formatting import format_number

__all__ = [
    "DEFAULT_MAPPING",
    "MAX_CODING_VALUES",
    "MODEL_UNIT",
    "ClinicalTest",
    "ColumnMapping",
    "ConvergenceTrace",
    "Conversion",
    "Explanation",
    "FeatureProfile",
    "MappingProposal",
    "ModelRecord",
    "RiskModel",
    "ScoringResult",
    "StudySpec",
    "TrainingConfig",
    "TrainingSpec",
    "UnitMismatch",
    "apply_suggestions",
    "encode_inputs",
    "explain_prediction",
    "find_conversion",
    "fits_better_unmapped",
    "format_number",
    "generate_shift_findings",
    "get_min_observed_count",
    "get_model_unit",
    "list_conversions",
    "measure_shifts",
    "parse_conversion",
    "propose_mapping",
    "score_encoded",
    "score_table",
]
