"""Selection and tuning history. It is saved with the model and has no patient-level data."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, field

MAX_MEMBERS = 40  # Of a larger population, only these are recorded.

type MemberIndex = Annotated[int, Meta(ge=0, lt=MAX_MEMBERS)]
# Hexadecimal: one bit per predictor in selection, and one byte per hyperparameter in tuning.
type EncodedPosition = str
# (member index, its index in the previous frame or None if it has moved, cost, position)
type MemberUpdate = tuple[MemberIndex, MemberIndex | None, float, EncodedPosition]


class BestCandidate(Struct, frozen=True, omit_defaults=True):
    cost: float = field(name="cost")
    position: EncodedPosition = field(name="position")
    params: dict[str, float] = field(name="params", default_factory=dict)  # Only in tuning.


class SwarmFrame(Struct, frozen=True, omit_defaults=True):
    """The changes since the previous frame."""

    evaluation_count: int = field(name="evaluations")
    updates: list[MemberUpdate] = field(name="updates")
    best: BestCandidate | None = field(name="best", default=None)


class SwarmHistory(Struct, frozen=True):
    # What each coordinate stands for: a candidate predictor's index, or a hyperparameter's name.
    dimensions: list[int | str] = field(name="dimensions")
    groups: list[tuple[str, int]] = field(name="groups")  # From `Optimizer.list_groups`.
    frames: list[SwarmFrame] = field(name="frames")


class ConvergenceTrace(Struct, frozen=True):
    fold: int = field(name="fold")
    stage: str = field(name="stage")  # "select" or "tune"
    evaluations: list[int] = field(name="evaluations")
    best_costs: list[float] = field(name="best_costs")
    swarm: SwarmHistory | UnsetType = field(name="swarm", default=UNSET)  # Unset in release 0.1.0.


class ParetoPoint(Struct, frozen=True):
    """A tuning candidate that is non-dominated in inner-fold sensitivity and specificity."""

    sensitivity: float = field(name="sensitivity")
    specificity: float = field(name="specificity")
    params: dict[str, float] = field(name="params")
    is_selected: bool = field(name="chosen")


class DevelopmentHistory(Struct, frozen=True):
    # All predictors eligible for selection.
    candidates: list[str] = field(name="candidates")
    selected_by_fold: list[list[str]] = field(name="chosen_in_folds")
    # Final hyperparameters, after tuning.
    params: dict[str, float] = field(name="params")
    convergence: list[ConvergenceTrace] = field(name="convergence")
    seconds: float = field(name="seconds")
    pareto_front: list[ParetoPoint] = field(name="trade_offs", default_factory=list)
    # Set if the searches used a stratified subsample.
    searched_row_count: int | None = field(name="searched_rows", default=None)
    # Set if predictors were screened before search.
    screened_feature_count: int | None = field(name="screened_to", default=None)
    dropped_row_count: int = field(name="rows_cleaned_away", default=0)
    # The on-screen titles of `candidates`. Unset in release 0.1.0.
    candidate_titles: list[str] | UnsetType = field(name="candidate_titles", default=UNSET)
