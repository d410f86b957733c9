"""Parse, require and validate the prevalence of the event in the target population."""

from numbers import Real

from ..data.audit.case_control import CASE_CONTROL_KIND
from ..data.cohort import Cohort
from ..data.cohort_spec import SAMPLE_PREVALENCE, Prevalence
from ..errors import RiskSwarmError
from ..formatting import quote_text

# Ten times MIN_RISK: at a lower prevalence most risks would be clipped to one value.
MIN_PREVALENCE = 0.001


def parse_prevalence(text: str) -> Prevalence:
    """Accept a fraction such as "0.06", a percentage such as "6%", or SAMPLE_PREVALENCE."""
    text = text.strip()
    if text == SAMPLE_PREVALENCE:
        return SAMPLE_PREVALENCE
    try:
        number = float(text.removesuffix("%"))
    except ValueError as error:
        raise RiskSwarmError(
            f"The prevalence is {quote_text(text)}; expected a fraction such as 0.06, a "
            f"percentage such as 6%, or '{SAMPLE_PREVALENCE}'."
        ) from error
    return validate_prevalence(round(number / 100, 12) if text.endswith("%") else number)


def validate_prevalence(prevalence: object) -> float:
    if not (isinstance(prevalence, Real) and MIN_PREVALENCE <= float(prevalence) <= 0.999):
        raise RiskSwarmError(
            f"The prevalence is {prevalence} as a fraction; expected {MIN_PREVALENCE} to 0.999, "
            f"which is {MIN_PREVALENCE:.1%} to 99.9% where the model will be used."
        )
    return float(prevalence)


def is_case_control(cohort: Cohort) -> bool:
    return any(finding.kind == CASE_CONTROL_KIND for finding in cohort.findings)


def resolve_prevalence(prevalence: Prevalence | None, cohort: Cohort) -> float | None:
    """Return None if the cohort's own event rate applies. Raise if that is in doubt."""
    if prevalence is None and is_case_control(cohort):
        raise RiskSwarmError(
            f"This looks like a case-control table, so its {cohort.target.event_rate:.0%} of "
            "events may not be how common the event is. Give --prevalence, such as --prevalence "
            f"0.06, or --prevalence {SAMPLE_PREVALENCE} if patients were not selected by their "
            "outcome. In a study file, set 'prevalence' in [outcome]; in the app, answer on the "
            "Data page."
        )
    return None if isinstance(prevalence, str) else prevalence
