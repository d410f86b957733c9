"""Name a patient's interval for what it is. That of a format 1 model is narrower."""

from ..model.risk_model import RiskModel

_SAMPLING_CAVEAT = (
    "This model was built by an earlier release. Its sampling interval shows only how the risk "
    "would vary with another sample of patients, and holds the true risk less often than 95%. "
    "Train it again for a full interval."
)


def get_interval_name(model: RiskModel) -> str:
    return "95% sampling interval" if model.refits else "95% interval"


def get_interval_caveat(model: RiskModel) -> str:
    return _SAMPLING_CAVEAT if model.refits else ""
