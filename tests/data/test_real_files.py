"""Check real tables against independently obtained counts."""

import numpy as np
import pytest

from core.data.cohort import build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.encode import encode_table
from core.data.examples import load_example
from core.data.reader import read_table
from core.evidence.discrimination import compute_auc
from core.execution.parallel import ExecutionConfig
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.validation.nested import validate_nested

GRADES = "1 2 3 4"
SUPPORT_EXCLUDED = "column_1 death slos d.time sfdm2 dnrday charges totcst totmcst"
# File: outcome, events, row count, event count and the exact set of excluded columns.
FILES = {
    "uci/processed.cleveland.data": ("num", GRADES, 303, 139, ""),
    "uci/processed.hungarian.data": ("num", "1", 294, 106, "ca"),
    "uci/processed.switzerland.data": ("num", GRADES, 123, 115, "chol ca"),
    "uci/processed.va.data": ("num", GRADES, 200, 149, "ca"),
    "uci/chronic_kidney_disease_full.arff": ("class", "ckd", 400, 250, ""),
    "uci/pima-indians-diabetes.data": ("outcome", "1", 768, 268, ""),
    "uci/hepatitis.data": ("class", "1", 155, 32, ""),
    "uci/breast-cancer-wisconsin.data": ("class", "4", 699, 241, "id"),
    "uci/ilpd.csv": ("selector", "1", 583, 416, ""),
    "wild/heart_kaggle_303.csv": ("target", "0", 303, 138, ""),
    "wild/heart_kaggle_1025.csv": ("target", "0", 1025, 499, ""),
    "wild/heart_failure_prediction_918.csv": ("HeartDisease", "1", 918, 508, ""),
    "wild/heart_failure_clinical_records.csv": ("y", "1", 299, 96, "time"),
    "wild/kidney_disease.csv": ("classification", "ckd", 400, 250, "id"),
    "wild/diabetes_data_upload.csv": ("class", "Positive", 520, 320, ""),
    "wild/framingham.csv": ("TenYearCHD", "1", 4240, 644, ""),
    "wild/cardio_train.csv": ("cardio", "1", 70000, 34979, "id"),
    "wild/healthcare-dataset-stroke-data.csv": ("stroke", "1", 5110, 249, "id"),
    "wild/SAheart.data": ("chd", "1", 462, 160, "%row.names"),
    "wild/wdbc_kaggle.csv": ("diagnosis", "M", 569, 212, "id"),
    "wild/parkinsons.csv": ("status", "1", 195, 147, "name"),
    "wild/support2.csv": ("hospdead", "1", 9105, 2360, SUPPORT_EXCLUDED),
    "wild/colon_alon.csv": ("column_2001", "0", 62, 40, ""),
    "wild/z_alizadeh_sani.xlsx": ("Cath", "Cad", 303, 216, "ExertionalCP"),
    "wild/indo_rct_pep.dta": ("outcome", "yes", 602, 79, "subject mspep"),
    "wild/heart.sas7bdat": ("Status", "Dead", 5209, 1991, "DeathCause AgeAtDeath AgeCHDdiag"),
    "wild/smp2.csv": ("dep.cons", "1", 799, 317, ""),
}


def load_cohort(directory, name):
    outcome, events, *_ = FILES[name]
    return build_cohort(read_table(directory / name), CohortSpec(outcome, tuple(events.split())))


@pytest.mark.parametrize("name", FILES)
def test_real_file_has_expected_rows_events_and_predictors(real_data, name):
    cohort = load_cohort(real_data, name)
    *_, row_count, event_count, excluded = FILES[name]
    assert (cohort.row_count, cohort.event_count) == (row_count, event_count)
    assert {column.replace(" ", "") for column in cohort.excluded} == set(excluded.split())
    reencoded = encode_table(cohort.table, cohort.predictors).values[cohort.row_indices]
    np.testing.assert_array_equal(reencoded, cohort.dataset.values)


@pytest.mark.parametrize(
    ("name", "duplicate_count", "patient_count"),
    [
        ("wild/heart_kaggle_1025.csv", 723, 302),
        ("wild/diabetes_data_upload.csv", 269, 251),
        ("uci/ilpd.csv", 13, 570),
        ("uci/breast-cancer-wisconsin.data", 8, 645),
        ("wild/cardio_train.csv", 0, 70000),
        ("wild/parkinsons.csv", 0, 32),
    ],
)
def test_duplicates_and_patients_are_grouped_but_chance_matches_are_not(
    real_data, name, duplicate_count, patient_count
):
    cohort = load_cohort(real_data, name)
    assert (cohort.duplicate_count, len(set(cohort.dataset.groups))) == (
        duplicate_count,
        patient_count,
    )
    assert cohort.target.total_weight == pytest.approx(cohort.row_count - duplicate_count)


@pytest.mark.parametrize(
    ("name", "column", "missing"),
    [
        ("wild/heart_failure_prediction_918.csv", "Cholesterol", 172),
        ("uci/processed.va.data", "chol", 49 + 7),
        ("uci/pima-indians-diabetes.data", "insulin", 374),
        ("uci/pima-indians-diabetes.data", "pregnancies", 0),
        ("wild/heart_kaggle_303.csv", "ca", 5),
        ("wild/heart_kaggle_303.csv", "thal", 2),
        ("wild/framingham.csv", "cigsPerDay", 29),
    ],
)
def test_missing_codes_are_detected_and_true_zeros_are_kept(real_data, name, column, missing):
    assert read_table(real_data / name).to_frame()[column].isna().sum() == missing


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("cleveland", "processed.cleveland.data"),
        ("hungary", "processed.hungarian.data"),
        ("long-beach", "processed.va.data"),
        ("switzerland", "processed.switzerland.data"),
        ("hepatitis", "hepatitis.data"),
        ("wisconsin", "breast-cancer-wisconsin.data"),
    ],
)
def test_a_bundled_example_equals_the_uci_file(real_data, key, name):
    example, cohort_spec = load_example(key)
    np.testing.assert_array_equal(example.values, read_table(real_data / "uci" / name).values)
    assert build_cohort(example, cohort_spec).event_count == FILES[f"uci/{name}"][3]


def test_recoded_heart_data_is_matched_by_value_label(real_data):
    cleveland = build_cohort(*load_example("cleveland"))
    recoded = encode_table(
        read_table(real_data / "wild/heart_kaggle_303.csv"), cleveland.predictors
    )
    training_rows = {row.tobytes() for row in cleveland.dataset.values}
    assert sum(row.tobytes() in training_rows for row in recoded.values) >= 300


def test_duplicate_rows_do_not_inflate_forest_auc(real_data):
    def compute_validated_auc(name):
        cohort, config = (
            load_cohort(real_data, name),
            build_training_config(TrainingSpec(selector="none", classifier="forest")),
        )
        predictions = validate_nested(cohort, config, execution=ExecutionConfig(jobs=1)).predictions
        return compute_auc(predictions.target, predictions.risk)

    duplicated_auc = compute_validated_auc("wild/heart_kaggle_1025.csv")
    assert duplicated_auc == pytest.approx(
        compute_validated_auc("wild/heart_kaggle_303.csv"), abs=0.03
    )


@pytest.mark.parametrize("directory", ["cohorts", "more-cohorts"])
def test_cleaned_cohorts_keep_their_predictors_and_patients(real_data, directory):
    paths = sorted((real_data / directory).glob("*.csv"))
    assert paths
    for path in paths:
        cohort = build_cohort(read_table(path), CohortSpec("outcome", ("1",), exclude=("fold",)))
        assert cohort.excluded.keys() == {"fold"}, path.name
        # The glaucoma table has repeated examinations of one eye, and no identifier.
        has_repeats = cohort.sample_size.patient_count < cohort.row_count
        assert has_repeats == (path.stem == "glaucoma"), path.name
        assert np.bincount(cohort.dataset.groups).max() < 15, path.name
