"""Rebuild the model that ships with the app: python -m models.build_heart_model [OUT]"""

import sys
from copy import replace
from pathlib import Path

from core.data.cohort_spec import OutcomeSpec
from core.data.examples import load_example
from core.execution.parallel import ExecutionConfig
from core.model.risk_model import RiskModel
from core.model.study_spec import StudySpec
from core.persistence.storage import save_model
from core.study.run import run_study
from core.validation.external import validate_externally

MODEL_PATH = Path(__file__).with_name("heart.riskmodel")
EXTERNAL_COHORTS = ("hungary", "long-beach", "switzerland")


def build_heart_model() -> RiskModel:
    """Train the default recipe on Cleveland and validate it on `EXTERNAL_COHORTS`."""
    table, example = load_example("cleveland")
    spec = StudySpec(outcome=OutcomeSpec(example.outcome, example.events))
    model = run_study(table, spec, execution=ExecutionConfig(jobs=1)).model
    model = replace(model, id="heart", name="Heart disease example")
    for hospital in EXTERNAL_COHORTS:
        model = validate_externally(model, load_example(hospital)[0]).record_check(model)
    return model


if __name__ == "__main__":
    save_model(build_heart_model(), sys.argv[1] if len(sys.argv) > 1 else MODEL_PATH)
