"""Study orchestration: recipes, whole runs, hold-out splits and runtime estimates."""

lazy from .costs import CostRow, compute_total_cost, group_into_tests, read_costs
lazy from .hold_out import HoldOutSplit, split_by_site, split_by_time, validate_on_held_out
lazy from .prevalence import is_case_control, parse_prevalence
lazy from .recipes import FIELD_LIMITS, RECIPES, build_training_config
lazy from .recovery import export_study, get_study_spec
lazy from .rerun import apply_model_study, describe_column_changes, read_with_spec
lazy from .resolution import build_study_config, map_column_names
lazy from .run import Study, count_search_rows, run_study

__all__ = [
    "FIELD_LIMITS",
    "RECIPES",
    "CostRow",
    "HoldOutSplit",
    "Study",
    "apply_model_study",
    "build_study_config",
    "build_training_config",
    "compute_total_cost",
    "count_search_rows",
    "describe_column_changes",
    "export_study",
    "get_study_spec",
    "group_into_tests",
    "is_case_control",
    "map_column_names",
    "parse_prevalence",
    "read_costs",
    "read_with_spec",
    "run_study",
    "split_by_site",
    "split_by_time",
    "validate_on_held_out",
]
