"""Table parsing, codebooks, auditing, cohort construction and the bundled examples."""

lazy from .audit.table_audit import TableAudit
lazy from .cohort import Cohort, build_cohort, preview_audit
lazy from .cohort_spec import SAMPLE_PREVALENCE, CohortSpec, OutcomeSpec, Prevalence
lazy from .column import EITHER_MARK, Column, ColumnKind
lazy from .derivation import Derivation, derive_columns, list_dependencies
lazy from .eligibility import select_eligible_rows
lazy from .examples import EXAMPLES, load_example, read_example_bytes
lazy from .expressions import builders
lazy from .finding import Finding
lazy from .formats.delimited import SEPARATORS
lazy from .names import normalize_text
lazy from .options import Correction, ReadOptions, validate_read_options
lazy from .outcome import format_category, parse_outcome_column
lazy from .parsing.categories import CategoryIndex
lazy from .parsing.cell_values import match_missing_codes
lazy from .parsing.numbers import format_shortest_number, parse_numbers
lazy from .predictors import get_predictor_obstacle
lazy from .reader import FILE_TYPES, convert_frame_to_table, read_table
lazy from .roles import ROLE_LABELS, ColumnRole, Role, assign_role, clear_role, get_assigned_roles
lazy from .summary import build_table_one
lazy from .table import Table

__all__ = [
    "EITHER_MARK",
    "EXAMPLES",
    "FILE_TYPES",
    "ROLE_LABELS",
    "SAMPLE_PREVALENCE",
    "SEPARATORS",
    "CategoryIndex",
    "Cohort",
    "CohortSpec",
    "Column",
    "ColumnKind",
    "ColumnRole",
    "Correction",
    "Derivation",
    "Finding",
    "OutcomeSpec",
    "Prevalence",
    "ReadOptions",
    "Role",
    "Table",
    "TableAudit",
    "assign_role",
    "build_cohort",
    "build_table_one",
    "builders",
    "clear_role",
    "convert_frame_to_table",
    "derive_columns",
    "format_category",
    "format_shortest_number",
    "get_assigned_roles",
    "get_predictor_obstacle",
    "list_dependencies",
    "load_example",
    "match_missing_codes",
    "normalize_text",
    "parse_numbers",
    "parse_outcome_column",
    "preview_audit",
    "read_example_bytes",
    "read_table",
    "select_eligible_rows",
    "validate_read_options",
]
