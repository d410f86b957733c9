from copy import replace

import pytest

from core import (
    CohortDecisions,
    Correction,
    OutcomeSpec,
    ReadOptions,
    RiskSwarmError,
    StudySpec,
    TrainingSpec,
    run_study,
)
from core.data.cohort import build_cohort
from core.study.rerun import apply_model_study, describe_column_changes
from tests.support.studies import SINGLE_PROCESS, make_clinical_frame

FRAME = make_clinical_frame(120).assign(record_id=range(120), ward="A", height=[160, 171, 185] * 40)
SPEC = StudySpec(
    outcome=OutcomeSpec("outcome", ("yes",)),
    cohort=CohortDecisions(excluded_features=("height",)),
    training=TrainingSpec(selector="none", classifier="logistic", outer_fold_count=2),
    read=ReadOptions(corrections={"age": Correction(unit="years")}),
)


@pytest.fixture(scope="module")
def model():
    return run_study(FRAME, SPEC, execution=SINGLE_PROCESS).model


def apply_to_frame(model, frame):
    table, spec = apply_model_study(model, frame.to_csv(index=False).encode(), "export.csv")
    cohort = build_cohort(table, spec.to_cohort_spec())
    return spec, cohort, describe_column_changes(model, cohort)


@pytest.mark.parametrize("has_spec", [True, False])
def test_original_table_gets_its_original_candidates(model, has_spec):
    spec, cohort, _ = apply_to_frame(model if has_spec else replace(model, spec=None), FRAME)
    assert list(cohort.names) == model.development.candidates
    assert (spec.cohort, spec.read) == (SPEC.cohort, SPEC.read)


def test_changed_columns_are_named_and_new_ones_are_excluded(model):
    assert apply_to_frame(model, FRAME)[2] == []
    newer = FRAME.drop(columns=["cholesterol", "height"]).rename(columns={"age": "AGE"})
    newer = newer.assign(ward=["A", "B"] * 60, marker=1.0, weight=FRAME.cholesterol / 3)
    newer.loc[:9, "smoking"] = "passive"
    _, cohort, changes = apply_to_frame(model, newer)
    assert changes == [
        "No longer in the table: “cholesterol” and “height”.",
        "New, and left out: “weight”.",
        "No longer a candidate predictor: “marker”.",
        "Now a candidate predictor: “ward”.",
        "“smoking” now also has “passive”.",
    ]
    assert cohort.table.get_column("AGE").unit == "years"


def test_table_without_the_outcome_is_refused(model):
    with pytest.raises(RiskSwarmError, match="no column “outcome”"):
        apply_to_frame(model, FRAME.drop(columns="outcome"))
