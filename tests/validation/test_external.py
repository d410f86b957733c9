import json
from copy import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import astuple
from sklearn.metrics import roc_auc_score

from core.data.cohort import build_cohort
from core.data.examples import load_example
from core.errors import RiskSwarmError
from core.model.column_mapping import ColumnMapping
from core.persistence.storage import load_model, serialize_model
from core.reporting.blocks import get_curve_point
from core.study.hold_out import split_by_site, split_by_time, validate_on_held_out
from core.study.run import run_cohort_study
from core.validation import recalibration
from core.validation.external import validate_externally
from core.validation.recalibration import recalibrate_model
from tests.support.studies import (
    COHORT_SPEC,
    SINGLE_PROCESS,
    get_clinical_study,
    get_heart_study,
    make_clinical_frame,
    make_fast_config,
    make_table,
)


def validate_frame(frame, **options):
    return validate_externally(
        get_clinical_study().model, make_table(frame, "other.csv"), **options
    )


def get_findings(validation):
    return {finding.kind: finding for finding in validation.findings}


def get_metric(evidence, name):
    return evidence.metrics[name].estimate


def test_cleveland_model_validates_on_hungary_and_reports_missing_predictors():
    model, table = get_heart_study().model, load_example("hungary")[0]
    validation = validate_externally(model, table)
    summary = json.loads(json.dumps(validation.to_dict(), allow_nan=False))
    expected = roc_auc_score(table.to_frame()["num"] != "0", model.risk(table))
    assert (summary["rows"], summary["events"]) == (294, 106)
    assert summary["validated"]["auc"]["estimate"] == pytest.approx(expected, abs=0.002)
    assert expected >= 0.85
    assert {"ca", "thal"} <= set(get_findings(validation)["often_unknown"].columns)


@pytest.mark.parametrize(("name", "event_count"), [("va", 149), ("switzerland", 115)])
def test_a_headerless_uci_file_validates_with_every_row_accounted_for(real_data, name, event_count):
    model = get_heart_study().model
    table = model.read_file(real_data / "uci" / f"processed.{name}.data")
    validation = validate_externally(model, table)
    excluded_count = validation.to_dict()["rows_left_out"]
    assert event_count - excluded_count <= validation.cohort.event_count <= event_count
    assert excluded_count == np.isnan(model.risk(table)).sum()
    assert "chol" in get_findings(validation)["often_unknown"].columns


def test_identically_distributed_cohort_has_no_findings():
    assert get_findings(validate_frame(make_clinical_frame(600, seed=1))) == {}


def test_shifted_and_missing_columns_are_reported():
    frame = make_clinical_frame(600, seed=1)
    findings = get_findings(validate_frame(frame.assign(age=frame.age + 12).drop(columns="marker")))
    assert findings["shifted_predictor"].columns == ("age",)
    assert findings["missing_predictor"].columns == ("marker",)
    assert "unit_mismatch" not in findings


def test_age_shift_is_not_reported_as_unit_mismatch():
    frame = make_clinical_frame(600, seed=1)
    assert list(get_findings(validate_frame(frame.assign(age=frame.age / 2.2)))) == [
        "shifted_predictor"
    ]


def test_another_unit_must_be_stated_and_a_doubtful_confirmation_is_reported():
    model, frame = get_heart_study().model, load_example("hungary")[0].raw_cells
    table = make_table(frame.assign(chol=pd.to_numeric(frame.chol) / 38.67))
    with pytest.raises(RiskSwarmError, match="may be in mmol/L"):
        validate_externally(model, table)
    confirmed = validate_externally(model, table, ColumnMapping(units={"chol": "same"}))
    assert get_findings(confirmed)["unit_mismatch"].columns == ("chol",)
    converted = validate_externally(model, table, ColumnMapping(units={"chol": "mmol/L"}))
    assert "unit_mismatch" not in get_findings(converted)
    np.testing.assert_allclose(converted.predictions.risk, model.risk(frame))


def test_other_names_and_outcome_codes_can_be_matched():
    frame = make_clinical_frame(300, seed=1)
    renamed = frame.rename(columns={"age": "Alter", "outcome": "Status"})
    renamed["Status"] = renamed.Status.map({"yes": 0, "no": 1})
    with pytest.raises(RiskSwarmError, match="no column “outcome”"):
        validate_frame(renamed)
    mapping = ColumnMapping({"age": "Alter"}, outcome="Status")
    with pytest.raises(RiskSwarmError, match="Which values are the event"):
        validate_frame(renamed, mapping=mapping)
    matched = validate_frame(renamed, mapping=replace(mapping, events=("0",)))
    assert matched.evidence.metrics == validate_frame(frame).evidence.metrics
    inverted = validate_frame(renamed, mapping=replace(mapping, events=("1",)))
    assert "inverted_outcome" in get_findings(inverted)
    with pytest.raises(RiskSwarmError, match="both the outcome and a predictor"):
        validate_frame(frame, mapping=ColumnMapping(outcome="smoking", events=("current",)))


def test_outcome_codes_that_are_all_events_in_the_model_need_an_answer():
    frame = load_example("hungary")[0].raw_cells
    table = make_table(frame.assign(num=frame.num.map({"0": 1, "1": 2})))
    with pytest.raises(RiskSwarmError, match="Which values are the event"):
        validate_externally(get_heart_study().model, table)


def test_event_rows_are_merged_per_record():
    frame = make_clinical_frame(200, seed=1).rename_axis("record_id").reset_index()
    baseline = frame.drop(columns="outcome").assign(redcap_event_name="baseline_arm_1")
    follow_up = frame[["record_id", "outcome"]].assign(redcap_event_name="month_6_arm_1")
    merged = validate_frame(
        pd.concat([baseline, follow_up]).sort_values("record_id", kind="stable")
    )
    assert get_metric(merged.evidence, "auc") == get_metric(validate_frame(frame).evidence, "auc")


def test_audit_exclusions_do_not_apply_to_model_predictors():
    frame = make_clinical_frame(200, seed=1)[["marker", "outcome"]]
    frame["outcome"] = np.where(frame.marker > 1, "yes", "no")
    cohort = build_cohort(make_table(make_clinical_frame()[["marker", "outcome"]]), COHORT_SPEC)
    model = run_cohort_study(cohort, make_fast_config(), execution=SINGLE_PROCESS).model
    assert get_metric(validate_externally(model, make_table(frame)).evidence, "auc") == 1


def test_rows_without_a_risk_or_an_outcome_are_counted():
    frame = make_clinical_frame(300, seed=1)
    frame.loc[:6, ["age", "cholesterol", "marker"]] = np.nan
    frame.loc[10:11, "smoking"] = "pipe"
    frame.loc[20:22, "outcome"] = None
    validation = validate_frame(frame)
    findings = get_findings(validation)
    assert validation.to_dict()["rows"] == 300 - 7 - 2 - 3
    assert "7 rows" in findings["too_few_predictors"].message
    assert "2 rows" in findings["refused_rows"].message
    assert "“pipe”" in findings["refused_rows"].message
    assert "3 rows" in findings["missing_outcome"].message


def test_duplicate_rows_do_not_narrow_the_interval():
    frame = make_clinical_frame(200, seed=1)
    original, triplicated = validate_frame(frame), validate_frame(pd.concat([frame] * 3))
    assert triplicated.evidence.metrics["auc"] == original.evidence.metrics["auc"]


def test_shuffled_training_cohort_is_detected():
    model = get_clinical_study("knn").model
    validation = validate_externally(
        model, make_table(make_clinical_frame().sample(frac=1, random_state=0))
    )
    assert validation.evidence is model.evidence
    assert list(get_findings(validation)) == ["seen_patients"]
    assert validation.record_check(model).external_validations == []


def test_training_rows_in_a_larger_table_are_excluded():
    mixed = pd.concat([make_clinical_frame().head(150), make_clinical_frame(200, seed=1)])
    validation = validate_frame(mixed, development=get_clinical_study().cohort)
    assert validation.cohort.row_indices.tolist() == list(range(150, 350))
    assert "150 rows" in get_findings(validation)["seen_patients"].message


def test_recalibration_corrects_intercept_and_slope_in_a_new_model():
    validation = validate_frame(make_clinical_frame(1500, seed=1, intercept=1.0, slope=0.5))
    parent, recalibrated = (
        validation.model,
        load_model(serialize_model(recalibrate_model(validation))),
    )
    assert recalibrated.id != parent.id
    assert recalibrated.recalibration.parent_name == parent.name
    assert recalibrated.evidence.metrics["auc"] == validation.evidence.metrics["auc"]
    new_table = make_table(make_clinical_frame(3000, seed=2, intercept=1.0, slope=0.5))
    before, after = (
        validate_externally(model, new_table).evidence for model in (parent, recalibrated)
    )
    assert get_metric(before, "observed_to_expected") > 1.3
    assert get_metric(after, "observed_to_expected") == pytest.approx(1, abs=0.05)
    assert get_metric(after, "calibration_slope") == pytest.approx(1, abs=0.25)
    assert get_metric(after, "auc") == pytest.approx(get_metric(before, "auc"))
    with pytest.raises(RiskSwarmError, match="built from these patients"):
        validate_externally(recalibrated, get_clinical_study().cohort.table)


def test_small_cohort_recalibrates_only_the_intercept():
    assert (
        recalibrate_model(
            validate_frame(make_clinical_frame(45, seed=1, slope=4))
        ).recalibration.slope
        == 1
    )


@pytest.mark.parametrize(("row_count", "slope"), [(400, -1.0), (400, 0.0), (45, -1.0)])
def test_recalibration_is_refused_when_the_model_does_not_rank_the_patients(row_count, slope):
    validation = validate_frame(make_clinical_frame(row_count, seed=1, slope=slope))
    with pytest.raises(RiskSwarmError, match=r"not shown to rank these patients: .* AUC"):
        recalibrate_model(validation)


def test_recalibration_is_refused_when_outliers_reverse_the_slope_despite_the_auc():
    frame = make_clinical_frame(1500, seed=1, slope=0.5)
    frame.loc[:119, ["age", "marker", "smoking", "outcome"]] = 110, 90, "current", "no"
    validation = validate_frame(frame)
    assert validation.evidence.metrics["auc"].low > 0.5
    with pytest.raises(RiskSwarmError, match="higher risks did not go with more events"):
        recalibrate_model(validation)


def test_threshold_curve_has_a_monotone_step_at_every_preset():
    validation = validate_frame(make_clinical_frame(300, seed=1))
    parent, recalibrated = validation.model, recalibrate_model(validation)
    for model, evidence in (
        (parent, parent.evidence),
        (parent, validation.evidence),
        (recalibrated, recalibrated.evidence),
    ):
        table = evidence.by_threshold
        assert set(model.thresholds.values()) <= set(table.thresholds)
        assert (np.diff([table.true_positives, table.false_positives]) <= 0).all()


def test_external_presets_equal_the_threshold_curve_at_the_same_threshold():
    validation = validate_frame(make_clinical_frame(300, seed=1))
    for preset, threshold in validation.model.thresholds.items():
        expected = validation.evidence.presets[preset].metrics
        for name, metric in get_curve_point(
            validation.evidence, threshold
        ).confusion.metrics.items():
            assert astuple(metric) == pytest.approx(astuple(expected[name]), abs=1e-8)


def test_recalibrated_evidence_is_out_of_fold(monkeypatch):
    def fake_calibration(y, log_odds):
        return (1.0, 1.0) if len(y) == 300 else (-1.0, 1.0)

    validation = validate_frame(make_clinical_frame(300, seed=1))
    monkeypatch.setattr(recalibration, "select_calibration", fake_calibration)
    recalibrated = recalibrate_model(validation)
    assert recalibrated.recalibration.intercept == 1
    assert get_metric(recalibrated.evidence, "observed_to_expected") > 1.3


@pytest.fixture(scope="module")
def registry():
    frame = make_clinical_frame(450, seed=3).assign(
        site=np.repeat(["North", "South", "West"], 150)[np.random.default_rng(0).permutation(450)],
        admitted=pd.date_range("2020-01-01", periods=450).strftime("%Y-%m-%d"),
        patient_id=[f"P{index % 400}" for index in range(450)],
    )
    return frame, build_cohort(make_table(frame), replace(COHORT_SPEC, patient_column="patient_id"))


def test_temporal_split_does_not_leak_and_excludes_overlapping_patients(registry):
    frame, cohort = registry
    changed = frame.assign(age=frame.age + 30 * (frame.index >= 300))
    results = [
        validate_on_held_out(
            split_by_time(variant, "admitted", date(2020, 10, 27)),
            make_fast_config(),
            execution=SINGLE_PROCESS,
        )
        for variant in (cohort, build_cohort(make_table(changed), cohort.cohort_spec))
    ]
    (study, validation), (other_study, _) = results
    assert (study.cohort.row_count, validation.cohort.row_count) == (300, 100)
    assert "50 held-out rows" in get_findings(validation)["seen_patients"].message
    assert study.model.risk(frame).tolist() == other_study.model.risk(frame).tolist()
    assert study.model.external_validations[0].auc == validation.evidence.metrics["auc"]


def test_unsplit_table_is_rejected_as_external_cohort(registry):
    frame, cohort = registry
    split = split_by_site(cohort, "site", ["West"])
    study, validation = validate_on_held_out(split, make_fast_config(), execution=SINGLE_PROCESS)
    for table in (cohort.table, make_table(frame[::-1])):
        with pytest.raises(RiskSwarmError, match="built from these patients"):
            validate_externally(study.model, table)
    assert validate_externally(study.model, split.development.table).is_training_cohort
    assert not validate_externally(validation.model, split.test_table).is_training_cohort


def test_site_column_and_held_out_rows_are_excluded_from_development(registry):
    split = split_by_site(registry[1], "site", ["West"])
    assert "site" in registry[1].names
    assert "site" not in split.development.names
    assert set(split.development.table.raw_cells.site) == {"North", "South"}
    assert set(split.test_table.raw_cells.site) == {"West"}


def test_holding_out_all_sites_is_rejected_before_training(registry):
    with pytest.raises(RiskSwarmError, match="too little to build"):
        split_by_site(registry[1], "site", ["North", "South", "West"])


def test_patient_count_excludes_duplicate_rows():
    cohort = build_cohort(make_table(pd.concat([make_clinical_frame(150)] * 3)), COHORT_SPEC)
    model = run_cohort_study(cohort, make_fast_config(), execution=SINGLE_PROCESS).model
    assert "Built from 150 patients" in model.validation_description
    visits = make_table(make_clinical_frame(150).assign(person=np.arange(150) // 3))
    cohort = build_cohort(visits, replace(COHORT_SPEC, patient_column="person"))
    model = run_cohort_study(cohort, make_fast_config(), execution=SINGLE_PROCESS).model
    assert "Built from 150 rows of 50 patients" in model.validation_description
    assert "Built from 400 patients" in get_clinical_study().model.validation_description
