"""Propose the columns that are known only later, as distinct from strong legitimate predictors."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...formatting import quote_text
from ..column import Column
from ..names import split_name_words
from ..roles import Proposal, Role
from . import leak_names
from .association import ContingencyTable, compute_z_threshold, make_contingency_table

# The strongest legitimate predictors, such as haemoglobin in kidney disease, reach about 0.98.
LEAK_AUC = 0.992
LEAK_AUC_BY_LEVEL = 0.97
LEAK_PHI = 0.8
NAMED_LEAK_AUC = 0.8
MAX_LEVELS = 12
MIN_ROWS = 10
MIN_PURITY = 0.98
MIN_COVERAGE = 0.9
MIN_TIME_LEVELS = 6
# With healthy controls, many legitimate signs occur only in cases. Components are few, and
# several of them together account for the events.
MAX_COMPONENTS, MAX_COVERING_COMPONENTS = 2, 6
UNDO_HINT = "If it is known when the prediction is made, make it a predictor."


@dataclass(frozen=True)
class ScreenedColumn:
    """A candidate predictor and its association with the outcome."""

    column: Column
    values: Floats
    y: Ints

    @cached_property
    def crosstab(self) -> ContingencyTable:
        return make_contingency_table(self.values, self.y)

    @cached_property
    def presence(self) -> ContingencyTable:
        totals = self.crosstab.totals
        counts = np.array([np.bincount(self.y, minlength=2) - totals, totals])
        return ContingencyTable(np.arange(2.0), counts[counts.any(axis=1)])

    @cached_property
    def auc(self) -> float:
        return self.crosstab.compute_auc(by_level=self.column.kind == "category")

    @cached_property
    def z_score(self) -> float:
        return self.crosstab.compute_z_score(by_level=self.column.kind == "category")

    @cached_property
    def strength(self) -> float:
        """The AUC among all rows, of the values or else of their presence."""
        present_fraction = self.crosstab.totals.sum() / len(self.y)
        # The event rates of many levels fit noise.
        excess = (self.auc - 0.5) * present_fraction * min(1, max(self.z_score, 0) / 3)
        return max(0.5 + excess, self.presence.compute_auc(by_level=True))

    @cached_property
    def names(self) -> list[str]:
        return [split_name_words(name) for name in (self.column.name, self.column.label) if name]

    @cached_property
    def early_label(self) -> int | None:
        """The class with the shorter times, or None if the values cannot be times."""
        crosstab, column = self.crosstab, self.column
        levels, totals = crosstab.levels, crosstab.totals
        is_measurement = column.valid_max is not None  # Such as an oxygen saturation of 100.
        if column.kind != "number" or is_measurement or len(levels) < MIN_TIME_LEVELS:
            return None
        if levels[0] < 0 or totals.min() < 5:
            return None
        early = int(np.argmin(levels @ crosstab.counts / totals))
        starts_near_zero = crosstab.get_quantile(0.02, early) <= 0.2 * crosstab.get_quantile(
            0.95, 1 - early
        )
        return early if starts_near_zero else None

    def has_name(self, pattern: re.Pattern[str]) -> bool:
        """Whether a name matches `pattern`, and none refers to the past or to another person."""
        return any(map(pattern.search, self.names)) and not any(
            map(leak_names.BASELINE.search, self.names)
        )

    def describe_association(self) -> str:
        """The reason shown for a proposed predictor."""
        if self.z_score < 2:
            return "has no clear link with the outcome by itself"
        grade = (
            "strong" if self.strength >= 0.75 else "moderate" if self.strength >= 0.6 else "weak"
        )
        reason = f"has a {grade} link with the outcome"
        if self.has_name(leak_names.FOLLOW_UP) or (
            grade != "weak" and self.has_name(leak_names.LATER)
        ):
            return f"{reason}, and its name may refer to a later time: please check"
        return reason


def propose_leaks(
    candidates: Sequence[ScreenedColumn], outcome_name: str, time_names: Collection[str]
) -> Iterator[Proposal]:
    """`time_names` are the columns that the user declared to be follow-up times."""
    min_z = compute_z_threshold(len(candidates))
    ages = [
        c.values for c in candidates if c.column.kind == "number" and c.has_name(leak_names.AGE)
    ]
    times = [c for c in candidates if c.column.name in time_names]
    remaining = []
    for candidate in candidates:
        if reason := _check_follow_up_pattern(candidate, min_z) or _check_follow_up_name(
            candidate, outcome_name, min_z
        ):
            times.append(candidate)
            yield _make_proposal(candidate, "follow_up_time", reason)
        elif reason := (
            _check_missingness(candidate, min_z)
            or _check_separation(candidate, min_z)
            or _check_second_outcome(candidate, outcome_name)
            or _check_age_at_event(candidate, ages, min_z)
        ):
            yield _make_proposal(candidate, "later", reason)
        else:
            remaining.append(candidate)

    components = []
    for candidate in remaining:
        if reason := _check_equal_to_time(candidate, times):
            yield _make_proposal(candidate, "later", reason)
        elif (is_marked := _find_component_rows(candidate, min_z)) is not None:
            components.append((candidate, is_marked))
    is_plausible = len(components) <= MAX_COMPONENTS or (
        len(components) <= MAX_COVERING_COMPONENTS
        and np.any([mask for _, mask in components], axis=0)[candidates[0].y == 1].mean() >= 0.95
    )
    for candidate, is_marked in components:
        if is_plausible or candidate.has_name(leak_names.LATER):
            reason = (
                f"marks {is_marked.sum():,} patients who (almost) all had the same outcome, as a "
                "form or consequence of that outcome would"
            )
            yield _make_proposal(candidate, "later", reason)


def _make_proposal(candidate: ScreenedColumn, role: Role, reason: str) -> Proposal:
    return Proposal(candidate.column.name, role, "leak", reason, UNDO_HINT)


def _check_follow_up_pattern(candidate: ScreenedColumn, min_z: float) -> str:
    if candidate.z_score < min_z or (early := candidate.early_label) is None:
        return ""
    crosstab, late = candidate.crosstab, 1 - early
    levels, shares = crosstab.levels, crosstab.counts / crosstab.totals
    longest = crosstab.get_quantile(0.99, late) or 1
    # The last bin is narrower, so that it separates month 12 from month 11.
    deciles = np.where(levels > 0.92 * longest, 9, np.minimum(10 * levels / longest, 8).astype(int))
    early_shares, late_shares = (np.bincount(deciles, shares[:, c], 10) for c in (early, late))
    # In a bounded score, few patients are near zero, or else most are at its floor.
    if early_shares[:3].sum() < 0.15 or shares[:, early].max() > 0.4:
        return ""
    has_pile = late_shares[-1] >= max(0.25, 3 * late_shares[:-1].max(), 4 * early_shares[-1])
    if has_pile and early_shares[-1] <= 0.18:
        return "piles up at its maximum among patients with one outcome, as a follow-up time does"
    # With staggered entry, follow-up ends within a window, and only events come before it.
    has_sharp_end = late_shares[-1] >= 0.06 and 1 < levels[-1] <= 1.05 * longest
    is_before_window = levels < crosstab.get_quantile(0.02, late)
    is_scale = len(levels) <= 2 * MAX_LEVELS
    if has_sharp_end and not is_scale and shares[is_before_window, early].sum() >= 0.3:
        return "is short only for patients with one outcome, as a follow-up time is"
    return ""


def _check_follow_up_name(candidate: ScreenedColumn, outcome_name: str, min_z: float) -> str:
    levels = candidate.crosstab.levels
    # Exclude a count, and an estimated probability.
    if len(levels) < MIN_ROWS or levels[-1] <= 1 or candidate.early_label is None:
        return ""
    if candidate.has_name(leak_names.FOLLOW_UP):
        if candidate.z_score >= 2:
            return "looks like a follow-up time or a stay, and differs with the outcome"
        if leak_names.SURVIVAL_OUTCOME.search(split_name_words(outcome_name)):
            return "looks like the follow-up time that goes with this outcome"
    is_much_shorter = candidate.early_label == 1 and candidate.auc >= 0.7
    if is_much_shorter and candidate.z_score >= min_z and candidate.has_name(leak_names.TIME):
        return "is a time that is much shorter for patients with the event"
    return ""


def _check_equal_to_time(candidate: ScreenedColumn, times: Sequence[ScreenedColumn]) -> str:
    """The day of something that may never happen is often set to the last day of follow-up."""
    counts = candidate.crosstab.counts.sum(axis=1)
    if candidate.column.kind != "number" or len(counts) < MIN_TIME_LEVELS:
        return ""
    for time in times:
        is_equal = (candidate.values == time.values) & (time.values > 0)
        if time is not candidate and is_equal.sum() >= max(MIN_ROWS, counts.sum() / 2):
            equal_values = time.values[is_equal]
            if np.unique(equal_values, return_counts=True)[1].max() <= len(equal_values) / 2:
                return f"equals {quote_text(time.column.name)} for most patients"
    return ""


def _check_missingness(candidate: ScreenedColumn, min_z: float) -> str:
    presence, totals = candidate.presence, candidate.crosstab.totals
    if len(presence.counts) < 2 or presence.compute_z_score(by_level=True) < min_z:
        return ""
    is_pure = totals.sum() >= MIN_ROWS and totals.max() >= 0.99 * totals.sum()
    if is_pure or presence.compute_auc(by_level=True) >= LEAK_AUC_BY_LEVEL:
        return "is filled in for patients with one outcome and (almost) never for the others"
    return ""


def _check_separation(candidate: ScreenedColumn, min_z: float) -> str:
    crosstab, is_category = candidate.crosstab, candidate.column.kind == "category"
    level_count = len(crosstab.levels)
    by_level = is_category or level_count <= MAX_LEVELS
    if by_level:  # AUC would flag a legitimate ordinal test; use balanced accuracy instead.
        separation = (crosstab.counts / np.maximum(crosstab.totals, 1)).max(
            axis=1, initial=0
        ).sum() / 2
        is_coarse = level_count == 2 or (is_category and level_count <= MAX_LEVELS)
        threshold = LEAK_AUC_BY_LEVEL if is_coarse else LEAK_AUC
    else:
        separation, threshold = candidate.auc, LEAK_AUC
    if separation >= threshold and crosstab.compute_z_score(by_level) >= min_z:
        return "by itself separates the patients with and without the event almost perfectly"
    if level_count == 2:  # For a 2 x 2 table, z = phi * sqrt(n).
        z_score = crosstab.compute_z_score(by_level=True)
        if z_score >= max(min_z, LEAK_PHI * np.sqrt(crosstab.totals.sum())):
            return (
                "agrees with the outcome for nearly every patient, as a second record of it would"
            )
    return ""


def _check_second_outcome(candidate: ScreenedColumn, outcome_name: str) -> str:
    column, levels = candidate.column, candidate.crosstab.levels
    if any(map(leak_names.BASELINE.search, candidate.names)) or len(levels) < 2:
        return ""
    categories = column.categories if len(column.categories) <= MAX_LEVELS else ()
    value_labels = [split_name_words(column.get_value_label(category)) for category in categories]
    if any(map(leak_names.VITAL_STATUS.search, value_labels)):
        return "has a value that records death, which is not known in advance"
    is_probability = column.kind == "number" and len(levels) > 2 and levels[-1] <= 1
    if candidate.z_score < 3 or is_probability:
        return ""
    if len(levels) >= MIN_ROWS and candidate.has_name(leak_names.STAY_TOTAL):
        return "is named like a total for the whole stay, and differs with the outcome"
    if candidate.auc >= 0.7 and any(map(leak_names.LATER_VALUE.search, value_labels)):
        return "goes closely with the outcome, and has values that describe the later course"
    outcome = split_name_words(outcome_name)
    is_discrete = len(levels) <= MAX_LEVELS
    if (
        (is_discrete and any(map(leak_names.ENDPOINT.fullmatch, candidate.names)))
        or (candidate.auc >= NAMED_LEAK_AUC and candidate.has_name(leak_names.LATER))
        or (
            candidate.auc >= 0.85
            and len(outcome) > 2
            and f" {outcome} " in f" {candidate.names[0]} "
        )
    ):
        return "goes closely with the outcome, and is named like a second outcome"
    return ""


def _check_age_at_event(candidate: ScreenedColumn, ages: Sequence[Floats], min_z: float) -> str:
    """Flag an age that is often missing and exceeds every nearly complete age column."""
    if not any(candidate.values is age for age in ages):
        return ""
    is_present = ~np.isnan(candidate.values)
    complete = [age[is_present] for age in ages if np.isnan(age).mean() < 1 - MIN_COVERAGE]
    if (
        complete
        and MIN_ROWS <= is_present.sum() < MIN_COVERAGE * len(is_present)
        and (candidate.values[is_present] > np.fmax.reduce(complete)).mean() >= MIN_COVERAGE
        and candidate.presence.compute_z_score(by_level=True) >= min_z
    ):
        return "is an age at a later event, which only some patients had"
    return ""


def _find_component_rows(candidate: ScreenedColumn, min_z: float) -> Bools | None:
    """Return the rows of the levels that are almost all events, or all of the rarer class."""
    crosstab = candidate.crosstab
    levels, counts, totals = crosstab.levels, crosstab.counts, crosstab.totals
    if len(levels) < 2 or not totals.all():
        return None
    is_coded = candidate.column.kind == "category" or len(levels) == 2
    rates = totals / totals.sum()
    for label in (1, 0):
        if rates[label] > (0.75 if label else 0.4):
            continue  # A low-risk level has only the commoner class.
        mode = int(counts[:, 1 - label].argmax())
        selections = [np.arange(len(levels)) != mode] if is_coded or levels[mode] == 0 else []
        if label and is_coded and len(levels) <= MAX_LEVELS:
            selections.append(counts[:, label] >= MIN_PURITY * counts.sum(axis=1))
        for is_selected in selections:
            marked = counts[is_selected].sum(axis=0)
            coverage = marked[label] / totals[label]
            if (
                marked[label] >= max(MIN_ROWS, MIN_PURITY * marked.sum())
                and coverage >= (0.05 if marked[label] >= 3 * MIN_ROWS else 0.25)
                and -marked[label] * np.log(rates[label]) >= min_z**2
            ):
                return np.isin(candidate.values, levels[is_selected])
    return None
