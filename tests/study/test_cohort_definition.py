"""Eligibility rules and derived predictors, from a table to a new patient's risk."""

import io
import json
import zipfile
from copy import replace

import numpy as np
import pandas as pd
import pytest

from core import load_model, run_study
from core.cli import parser
from core.data.cohort import build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.derivation import Derivation
from core.errors import RiskSwarmError
from core.persistence.storage import serialize_model
from core.persistence.study_file import load_study, serialize_study
from core.reporting.renderers.html_report import render_report
from core.study.hold_out import split_by_time, validate_on_held_out
from core.validation.external import validate_externally
from tests.support.admissions import AGE, BMI, SPEC, make_admissions
from tests.support.studies import SINGLE_PROCESS, make_table

FRAME = make_admissions()
PATIENT = {
    "height": 170,
    "weight": 90,
    "born": "1950-06-01",
    "admitted": "2026-05-31",
    "ward": "medical",
}


@pytest.fixture(scope="module")
def study():
    return run_study(make_table(FRAME), SPEC, execution=SINGLE_PROCESS)


@pytest.fixture(scope="module")
def model(study):
    return load_model(serialize_model(study.model))


def count_adults(frame):
    return int((frame.born + pd.DateOffset(years=18) <= frame.admitted).sum())


def test_flow_accounts_for_every_row_and_the_report_lists_the_definitions(model):
    flow = {step.label: step.row_count for step in model.cohort.flow}
    is_adult = FRAME.born + pd.DateOffset(years=18) <= FRAME.admitted
    assert flow["Rows in the file"] == len(FRAME)
    assert flow["Left out: does not meet age >= 18"] == (~is_adult).sum() > 0
    unknown_count = (is_adult & FRAME.ward.isna()).sum()
    assert flow["Left out: a value is missing for ward != 'obstetric'"] == unknown_count > 0
    assert flow["Rows analysed"] == (is_adult & FRAME.ward.isin(["medical", "surgical"])).sum()
    excluded_count = sum(count for label, count in flow.items() if label.startswith("Left out"))
    assert flow["Rows analysed"] + excluded_count == len(FRAME)
    report = render_report(model)
    assert BMI.expression in report
    assert "does not meet age &gt;= 18" in report


def test_model_reads_inputs_and_equals_a_model_of_precomputed_columns(study, model):
    assert [column.name for column in model.predictors] == ["bmi", "age"]
    assert {column.name for column in model.input_columns} == set(PATIENT)
    precomputed = study.cohort.table.to_frame()[["bmi", "age", "died"]]
    plain = run_study(
        make_table(precomputed), replace(SPEC, cohort=type(SPEC.cohort)()), execution=SINGLE_PROCESS
    ).model
    expected = plain.risk({"bmi": 90 / 1.7**2, "age": 75})
    assert model.risk(PATIENT | {"bmi": 15}) == pytest.approx(expected)
    assert model.assess(PATIENT).warnings[0] == ""
    with pytest.raises(RiskSwarmError, match="height"):
        model.risk({"bmi": 30, "age": 70})


@pytest.mark.parametrize(
    ("changes", "has_risk", "warning"),
    [
        ({"born": "2008-06-01"}, True, "Not eligible"),
        ({"ward": "obstetric"}, True, "Not eligible"),
        ({"ward": None}, True, "Eligibility could not be checked"),
        ({"ward": "cardiac"}, True, "Eligibility could not be checked"),
        ({"height": None}, True, "bmi"),
        ({"height": 215}, True, "height is 215"),
        ({"height": 1.7}, False, "height"),
        ({"born": "2026-06-30"}, False, "age, calculated as"),
        ({"born": "last May"}, False, "is not a date"),
        ({"born": "01/06/1950"}, False, "day or the month"),
    ],
)
def test_new_patient_is_flagged(model, changes, has_risk, warning):
    result = model.assess(PATIENT | changes).iloc[0]
    assert np.isfinite(result.risk) == has_risk
    assert warning in result.warnings


def test_saved_model_has_its_study_and_no_patient_dates(model):
    assert load_study(serialize_study(model.spec).encode()).cohort == SPEC.cohort
    with zipfile.ZipFile(io.BytesIO(serialize_model(model))) as archive:
        assert "expressions" in json.loads(archive.read("manifest.json"))["requires"]
    profiles = zip(model.input_columns, model.input_profiles, strict=True)
    assert [profile.quantiles for column, profile in profiles if column.kind == "date"] == [[], []]
    for changes in ({"rules": ("open('x')",)}, {"derived": ()}):
        with pytest.raises(RiskSwarmError, match="inputs"):
            load_model(serialize_model(replace(model, inputs=replace(model.inputs, **changes))))


@pytest.mark.parametrize(
    ("expressions", "excluded"),
    [
        (["weight + (died == 'yes')"], ()),
        (["3 * (died == 'yes')", "weight + d0"], ()),
        (["weight + follow_up_days / 100"], ()),
        (["weight + follow_up_days / 100"], ("follow_up_days",)),
        (["closed - admitted > 20"], ()),
        (["years(born, closed)"], ()),
    ],
)
def test_column_derived_from_the_outcome_or_a_later_column_is_left_out(expressions, excluded):
    derived = (BMI, AGE, *(Derivation(f"d{i}", text) for i, text in enumerate(expressions)))
    spec = CohortSpec("died", ("yes",), excluded, derived=derived)
    assert set(build_cohort(make_table(FRAME), spec).names) == {
        "height",
        "weight",
        "ward",
        "bmi",
        "age",
    }


def test_only_a_later_source_can_be_overruled():
    def build(expression):
        spec = CohortSpec("died", ("yes",), keep=("x",), derived=(Derivation("x", expression),))
        return build_cohort(make_table(FRAME), spec)

    assert "x" in build("closed - admitted").names
    with pytest.raises(RiskSwarmError, match="calculated from the outcome"):
        build("weight + (died == 'yes')")


def test_new_patient_is_not_asked_for_later_values_or_the_study_period():
    rules = ("follow_up_days > 2", "admitted < '2024-01-01'", "age >= 18")
    spec = replace(SPEC, cohort=replace(SPEC.cohort, eligibility=rules))
    model = run_study(make_table(FRAME), spec, execution=SINGLE_PROCESS).model
    assert model.inputs.rules == ("age >= 18",)
    assert "later_rule" in [finding.kind for finding in model.cohort.findings]


def test_validation_uses_eligible_rows_and_recognizes_the_training_cohort(study, model):
    other = make_admissions(seed=1)
    validation = validate_externally(model, make_table(other.drop(columns="ward")))
    assert validation.cohort.row_count == count_adults(other)
    assert any("was not applied" in finding.message for finding in validation.findings)
    assert validate_externally(model, make_table(FRAME[::-1])).is_training_cohort
    split = split_by_time(study.cohort, "admitted", pd.Timestamp("2023-01-01").date())
    partial, held_out = validate_on_held_out(split, model.config, execution=SINGLE_PROCESS)
    assert partial.cohort.row_count + held_out.cohort.row_count == study.cohort.row_count
    assert partial.model.inputs.rules == model.inputs.rules


def test_command_line_options(tmp_path, monkeypatch, capsys):
    def run_json(*arguments):
        assert parser.main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("a.csv", index=False)
    is_medical, is_early = (
        FRAME.ward == "medical",
        (FRAME.died == "yes") & (FRAME.follow_up_days < 20),
    )
    options = ["--derive", f"bmi = {BMI.expression}", "--where", "ward == 'medical'"]
    options += ["--derive", "early=died and follow_up_days < 20", "--outcome=early", "--event=1"]
    inspection = run_json("inspect", "a.csv", *options, "--out", "parsed.csv")
    assert (inspection["rows"], inspection["events"]) == (
        is_medical.sum(),
        is_early[is_medical].sum(),
    )
    assert {c["name"] for c in inspection["columns"] if c["used"]} == {"height", "weight", "bmi"}
    expected = (FRAME.weight / (FRAME.height / 100) ** 2)[is_medical]
    np.testing.assert_allclose(pd.read_csv("parsed.csv").bmi, expected)

    fast = ["--classifier=logistic", "--selector=none", "--jobs=1", "--out=m.riskmodel"]
    assert run_json("train", "a.csv", *options, *fast)["rows"] == is_medical.sum()
    # The same file's other patients are an external cohort; the outcome is derived again.
    validation = run_json("validate", "m.riskmodel", "a.csv", "--where", "ward != 'obstetric'")
    is_surgical = FRAME.ward == "surgical"
    assert (validation["rows"], validation["events"]) == (
        is_surgical.sum(),
        is_early[is_surgical].sum(),
    )

    other = make_admissions(seed=1)
    other.to_csv("b.csv", index=False)
    other.assign(height=other.height / 100).rename(columns={"height": "metres"}).to_csv(
        "c.csv", index=False
    )
    converted = run_json("validate", "m.riskmodel", "c.csv", "--derive", "height=100 * metres")
    original = run_json("validate", "m.riskmodel", "b.csv")
    assert converted["validated"]["brier"] == pytest.approx(original["validated"]["brier"])

    assert parser.main(["inspect", "a.csv", "--where", "weight = 3"]) == 2
    assert "at character 8" in capsys.readouterr().err
    assert parser.main(["inspect", "a.csv", "--derive", "weight >= 3"]) == 2


def test_derived_outcome_counts_an_event_at_any_visit():
    patients = FRAME[["height", "weight"]].rename_axis("record_id").reset_index()
    visits = [
        patients.assign(visit="baseline"),
        patients[["record_id"]].assign(visit="month 3", status="alive"),
        patients[["record_id"]].assign(
            visit="month 6", status=FRAME.died.map({"yes": "dead", "no": "alive"})
        ),
    ]
    table = make_table(pd.concat(visits).sort_values("record_id", kind="stable"))
    derived = (BMI, Derivation("death", "status == 'dead'"))
    cohort = build_cohort(table, CohortSpec("death", ("1",), derived=derived))
    assert cohort.target.is_event.tolist() == (FRAME.died == "yes").tolist()
    assert set(cohort.names) == {"height", "weight", "bmi"}
