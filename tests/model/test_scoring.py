import csv
import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from core.errors import RiskSwarmError
from core.model import scoring
from core.model.column_mapping import ColumnMapping
from core.model.sampling_interval import compute_t_multiplier
from core.model.scoring import score_table
from core.model.value_formatting import format_reference_values
from core.persistence.storage import load_model
from core.reporting.renderers.scored_csv import render_scored_csv, render_template_csv
from tests.persistence.test_format_1 import FIXTURE_DIRECTORY
from tests.support.studies import (
    get_clinical_study,
    get_heart_study,
    make_clinical_frame,
    make_table,
)

PATIENT = {"age": 61, "sex": 1, "cp": 4, "trestbps": 140, "chol": 250, "thalach": 120, "ca": 1}


@pytest.fixture(scope="module")
def heart_model():
    return get_heart_study().model


def parse_csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_table_risks_match_pipeline_risks(heart_model):
    cohort = get_heart_study().cohort
    np.testing.assert_allclose(
        heart_model.risk(cohort.table), heart_model.pipeline.predict_risk(cohort.dataset.values)
    )


def test_risk_is_independent_of_input_type(heart_model, tmp_path):
    (tmp_path / "one.csv").write_text(pd.DataFrame([PATIENT]).to_csv(index=False, sep=";"))
    with_labels = PATIENT | {"sex": "male", "cp": "Asymptomatic", "chol": "250,0"}
    inputs = [[PATIENT], pd.DataFrame([PATIENT]), with_labels, tmp_path / "one.csv"]
    assert [heart_model.risk(patients)[0] for patients in inputs] == pytest.approx(
        [heart_model.risk(PATIENT)[0]] * 4
    )


def test_a_third_of_the_predictors_must_be_observed(heart_model):
    four, five = (dict(list(PATIENT.items())[:count]) for count in (4, 5))
    assessed = heart_model.assess([four, five])
    assert len(heart_model.predictors) == 13
    assert assessed.risk.isna().tolist() == [True, False]
    assert "4 of the model's 13" in assessed.warnings[0]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"trestbps": 16020}, "“16020” is impossible"),
        ({"cp": "crushing"}, "Chest pain type: “crushing” is not a category"),
        ({"age": "sixty"}, "“sixty” is not a number"),
    ],
)
def test_invalid_value_is_reported_and_rejects_only_its_row(heart_model, change, named):
    assessed = heart_model.assess([PATIENT, PATIENT | change, PATIENT])
    assert assessed.iloc[1, :3].isna().all()
    assert named in assessed.warnings[1]
    assert assessed.risk[0] == assessed.risk[2] == pytest.approx(heart_model.risk(PATIENT)[0])


def test_extreme_value_is_rejected_in_column_without_limits():
    assessed = get_clinical_study().model.assess({"age": 60, "cholesterol": 200, "marker": 1e200})
    assert assessed.risk.isna().all()
    assert "marker" in assessed.warnings[0]


def test_a_value_beyond_the_training_range_is_scored_and_flagged(heart_model):
    inside, outside = heart_model.assess(
        [PATIENT | {"age": 77}, PATIENT | {"age": 78}]
    ).itertuples()
    assert "outside" not in inside.warnings
    assert "outside the range of the model's patients (29 to 77)" in outside.warnings
    assert 0 < outside.risk < 1


def test_warning_lists_exactly_the_imputed_predictors(heart_model):
    warning = heart_model.assess(PATIENT).warnings[0]
    for column in heart_model.predictors:
        assert (column.title in warning) == (column.name not in PATIENT)


def test_format_1_imputed_value_reproduces_the_risk():
    model = load_model(FIXTURE_DIRECTORY / "logistic.riskmodel")
    reference_texts = format_reference_values(
        model.predictors, model.profiles, model.pipeline.preprocessor
    )
    patient = {"age": 70, "cholesterol": 200, "smoking": "never"}
    assert f"({reference_texts[2]})" in model.assess(patient).warnings[0]
    explicit_risk = model.risk(patient | {"marker": float(reference_texts[2])})
    assert model.risk(patient) == pytest.approx(explicit_risk, abs=0.01)


def test_error_lists_predictors_when_table_has_none(heart_model):
    with pytest.raises(RiskSwarmError, match=r"none of the model's predictors.*trestbps"):
        heart_model.risk({"height": 170})


def test_renamed_and_converted_columns_give_the_same_risks(heart_model):
    converted = pd.DataFrame([PATIENT]).rename(columns={"age": "Alter"}).assign(chol=250 / 38.67)
    mapping = ColumnMapping({"age": "Alter"}, units={"chol": "mmol/L"})
    assert score_table(heart_model, make_table(converted), mapping).risk == pytest.approx(
        heart_model.risk(PATIENT)
    )


def test_threaded_chunks_preserve_row_order(heart_model, monkeypatch):
    table = get_heart_study().cohort.table
    expected = heart_model.assess(table)
    monkeypatch.setattr(scoring, "CHUNK_CELLS", 200)
    pd.testing.assert_frame_equal(heart_model.assess(table), expected)


def test_interval_contains_risk(heart_model):
    assessed = heart_model.assess(get_heart_study().cohort.table)
    assert ((assessed.risk_low < assessed.risk) & (assessed.risk < assessed.risk_high)).all()


@pytest.mark.parametrize("degrees", [5, 11, 15, 39])
def test_t_multiplier_matches_scipy(degrees):
    assert compute_t_multiplier(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-3)


def test_scored_csv_preserves_input_cells_and_order():
    model = get_clinical_study().model
    text = 'id,age,marker,note\n007,61.50,1.2,first\n008,,,\n009,45,-0.0,"a, b"\n'
    rows = parse_csv_rows(render_scored_csv(model, model.read_file(text.encode())))
    assert list(rows[0]) == [*parse_csv_rows(text)[0], "risk", "risk_low", "risk_high", "warnings"]
    assert [dict(list(row.items())[:4]) for row in rows] == parse_csv_rows(text)
    assert [row["risk"] != "" for row in rows] == [True, False, True]


def test_empty_row_is_preserved_and_blank_line_is_skipped():
    model = get_clinical_study().model
    text = b"age,marker\n,\n61,1\n\n,\n45,2\n,\n,\n"
    rows = parse_csv_rows(render_scored_csv(model, model.read_file(text)))
    assert [row["age"] for row in rows] == ["", "61", "", "45"]
    assert (rows[2]["risk"], rows[2]["warnings"]) == ("", "No risk given. The row is empty.")


def test_formulas_in_cells_and_headers_are_escaped():
    model = get_clinical_study().model
    frame = make_clinical_frame(4).assign(**{"=SUM(A1)": ["=1+1", "@x", "-2+3", "-2.5"]})
    rows = parse_csv_rows(render_scored_csv(model, make_table(frame)))
    assert [row["'=SUM(A1)"] for row in rows] == ["'=1+1", "'@x", "'-2+3", "-2.5"]


def test_existing_risk_column_gets_input_prefix():
    model = get_clinical_study().model
    [row] = parse_csv_rows(
        render_scored_csv(model, make_table(make_clinical_frame(1).assign(risk="0.999")))
    )
    assert row["input_risk"] == "0.999"
    assert float(row["risk"]) == pytest.approx(model.risk(make_clinical_frame(1))[0], abs=1e-6)


def test_completed_csv_template_scores_without_warnings():
    model = get_clinical_study().model
    table = model.read_file(f"{render_template_csv(model)}61,220,1.5,never\n".encode())
    assert model.assess(table).warnings.tolist() == [""]


def test_predictors_in_last_columns_of_wide_frame_are_matched():
    model, patients = get_clinical_study().model, make_clinical_frame(5)
    genes = pd.DataFrame(np.ones((5, 300))).add_prefix("gene_")
    wide = pd.concat([genes, patients.rename(columns=str.upper)], axis=1)
    assert model.risk(wide).tolist() == model.risk(patients).tolist()
