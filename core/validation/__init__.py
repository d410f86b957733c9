"""Evaluates models on held-out patients: nested, external and paired validation."""

lazy from .comparison import (
    MAX_CONFIGS,
    Comparison,
    compare_configs,
    compute_mean_convergence,
    format_pair_name,
)
lazy from .covariates import (
    evaluate_column_subgroups,
    evaluate_score_column,
    list_covariates,
    list_score_columns,
)
lazy from .eligibility import derive_outcome
lazy from .external import ExternalValidation, validate_externally
lazy from .instability import REPEAT_COUNT, bootstrap_instability
lazy from .recalibration import recalibrate_model

__all__ = [
    "MAX_CONFIGS",
    "REPEAT_COUNT",
    "Comparison",
    "ExternalValidation",
    "bootstrap_instability",
    "compare_configs",
    "compute_mean_convergence",
    "derive_outcome",
    "evaluate_column_subgroups",
    "evaluate_score_column",
    "format_pair_name",
    "list_covariates",
    "list_score_columns",
    "recalibrate_model",
    "validate_externally",
]
