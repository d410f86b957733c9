import numpy as np
import pytest

from core import RiskClassifier, StudySpec, load_model, run_study
from core.data import OutcomeSpec
from core.model import TrainingSpec
from core.model.explanation import explain_prediction
from core.persistence.storage import serialize_model
from core.reporting.renderers.html_report import render_report
from core.validation.external import validate_externally
from tests.support.report_text import extract_report_content
from tests.support.studies import SINGLE_PROCESS, make_clinical_frame, make_table

# The name makes it a default subgroup, and avoids the plausible range of a patient's age.
COLUMN = "site dose"


def make_frame(scale, seed=0):
    frame = make_clinical_frame(200, seed)
    scaled = (scale * frame.pop("marker")).mask(frame.index % 20 == 0)
    return frame.assign(**{COLUMN: scaled})


def train_and_reopen(scale):
    training = TrainingSpec(selector="none", classifier="logistic", outer_fold_count=2)
    spec = StudySpec(outcome=OutcomeSpec("outcome", ("yes",)), training=training)
    study = run_study(make_table(make_frame(scale)), spec, execution=SINGLE_PROCESS)
    return load_model(serialize_model(study.model))


@pytest.fixture(scope="module")
def reference():
    return train_and_reopen(1.0)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scale", [1e-310, 1e-200, 1e-30, 1e25])
def test_results_do_not_depend_on_a_predictors_magnitude(reference, scale):
    model = train_and_reopen(scale)
    expected, actual = reference.assess(make_frame(1.0, 1)), model.assess(make_frame(scale, 1))
    for name in ("risk", "risk_low", "risk_high"):
        assert actual[name].to_numpy() == pytest.approx(expected[name].to_numpy(), abs=1e-3)
    sizes = [[g.patient_count for g in m.evidence.subgroups[-1].groups] for m in (model, reference)]
    assert sizes[0] == pytest.approx(sizes[1], abs=1)
    findings = validate_externally(model, make_table(make_frame(scale, 1))).findings
    assert [f.kind for f in findings if COLUMN in f.columns] == []
    medians = np.array([p.median if p.quantiles else 0 for p in model.profiles])
    assert np.isfinite(explain_prediction(model, medians).contributions).all()
    lines = extract_report_content(render_report(model))["lines"]
    words = " ".join(line for line in lines if COLUMN in line).split()
    assert max(map(len, words)) < 25
    assert not {"nan", "inf"} & set(words)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_default_model_accepts_p_values_down_to_the_smallest_float():
    rng = np.random.default_rng(0)
    exponents = rng.uniform(0, 330, 200)
    x = np.column_stack([10.0**-exponents, rng.normal(size=200)])
    y = exponents + rng.normal(0, 40, 200) > 165
    x[::20, 0] = np.nan
    assert RiskClassifier(budget=20).fit(x, y).score(x, y) > 0.8


def test_values_beyond_any_measurement_are_reported_and_left_out():
    model = train_and_reopen(1e200)
    assert [column.name for column in model.predictors] == ["age", "cholesterol", "smoking"]
    assert any(COLUMN in finding.columns for finding in model.cohort.findings)
