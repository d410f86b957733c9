"""Prior correction of a model fitted on a case-control sample (King and Zeng, 2001).

Sampling by outcome adds one constant to every patient's log-odds. Removing it after an unweighted
fit is exact, whereas class weights would discard most of the information in the cases.
"""

from copy import replace

from msgspec import UNSET, UnsetType

from ..arrays import expit, logit
from ..data.target import Target
from .development import DevelopmentResult


def correct_prevalence(
    model: DevelopmentResult, target: Target, prevalence: float | UnsetType
) -> DevelopmentResult:
    """Move the risks and thresholds of `model`, which was fitted on `target`, to `prevalence`."""
    if prevalence is UNSET:
        return model
    offset = float(logit(prevalence) - logit(target.event_rate))
    return replace(
        model,
        pipeline=replace(model.pipeline, intercept=model.pipeline.intercept + offset),
        thresholds={
            name: float(expit(logit(risk) + offset)) for name, risk in model.thresholds.items()
        },
        panels={
            limit: correct_prevalence(panel, target, prevalence)
            for limit, panel in model.panels.items()
        },
    )
