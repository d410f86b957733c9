"""Matching a new table's columns, codes and units to a model."""

import csv
import io
from copy import replace

import numpy as np
import pandas as pd
import pytest

from core import ColumnMapping, RiskSwarmError, read_table
from core.data.column import Column
from core.data.examples import load_example
from core.model.matching import apply_suggestions, propose_mapping
from core.model.profile import compute_profile
from core.model.unit_conversion import detect_unit_mismatch, parse_conversion
from core.persistence.library import ModelLibrary, load_shipped_model
from core.reporting.renderers.scored_csv import render_scored_csv, render_template_csv
from tests.support.studies import (
    get_clinical_study,
    get_heart_study,
    make_clinical_frame,
    make_table,
)

KAGGLE_CODES = {
    "cp": {"0": "4", "1": "2", "2": "3", "3": "1"},
    "restecg": {"0": "2", "1": "0", "2": "1"},
    "slope": {"0": "3", "1": "2", "2": "1"},
    "thal": {"0": "", "1": "6", "2": "3", "3": "7"},
}


@pytest.fixture(scope="module")
def model():
    return get_heart_study().model


@pytest.fixture(scope="module")
def cleveland():
    """Without `fbs`, no codebook supplies labels."""
    return load_example("cleveland")[0].raw_cells.drop(columns="fbs")


def list_blocked_names(model, frame, **answers):
    proposal = propose_mapping(model, make_table(frame), ColumnMapping(**answers))
    return [question.name for question in proposal.blocking_questions]


def test_kaggle_codes_need_an_answer_and_then_give_the_labelled_risks(model, real_data):
    frame = pd.read_csv(real_data / "wild/heart_kaggle_303.csv").query("ca < 4")
    unlabelled = frame.drop(columns="fbs")
    assert list_blocked_names(model, frame) == []
    assert list_blocked_names(model, unlabelled) == list(KAGGLE_CODES)
    assert list_blocked_names(model, unlabelled.sample(8, random_state=1)) == list(KAGGLE_CODES)
    with pytest.raises(RiskSwarmError, match=r"coded differently.*mapping=ColumnMapping"):
        model.risk(unlabelled)
    draft, _ = apply_suggestions(model, make_table(unlabelled), ColumnMapping())
    assert draft.values["cp"] == KAGGLE_CODES["cp"]
    assert all(draft.values[name].items() <= KAGGLE_CODES[name].items() for name in draft.values)
    np.testing.assert_allclose(
        model.risk(unlabelled, ColumnMapping(values=KAGGLE_CODES)),
        model.risk(frame, ColumnMapping({"fbs": ""})),
    )


def test_suggestions_match_the_combined_heart_file(real_data):
    model = load_shipped_model()
    table = read_table(real_data / "wild/heart_failure_prediction_918.csv")
    with pytest.raises(RiskSwarmError, match="may be “MaxHR”"):
        model.risk(table)
    draft, proposal = apply_suggestions(model, table, ColumnMapping())
    assert proposal.blocking_questions == []
    assert draft.values["cp"] == {"TA": "1", "ATA": "2", "NAP": "3", "ASY": "4"}
    first = {"age": 40, "sex": 1, "cp": 2, "trestbps": 140, "chol": 289, "fbs": 0, "restecg": 0}
    first |= {"thalach": 172, "exang": 0, "oldpeak": 0, "slope": 1}
    assert model.risk(table, draft)[0] == pytest.approx(model.risk(first)[0])


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("sex", {"0": "1", "1": "2"}),
        ("cp", {"1": "0", "2": "1", "3": "2", "4": "3"}),
        ("cp", {"1": "4", "2": "3", "3": "2", "4": "1"}),
        ("restecg", {"0": "1", "1": "2", "2": "0"}),
        ("exang", {"0": "absent", "1": "present"}),
    ],
)
def test_other_codes_block_until_all_are_answered(model, cleveland, name, codes):
    recoded = cleveland.assign(**{name: cleveland[name].map(codes)})
    inverse = {new: old for old, new in codes.items()}
    assert list_blocked_names(model, recoded) == [name]
    assert list_blocked_names(model, recoded, values={name: dict([*inverse.items()][:1])}) == [name]
    assert list_blocked_names(model, recoded, values={name: {}}) == []
    risks = model.risk(recoded, ColumnMapping(values={name: inverse}))
    np.testing.assert_allclose(risks, model.risk(cleveland))


def test_a_table_of_one_subgroup_is_not_another_coding(model):
    frame = load_example("cleveland")[0].raw_cells
    subgroup = frame[frame.fbs == "1"].drop(columns="age")  # Without `age`, no codebook applies.
    assert len(subgroup) > 30
    assert list_blocked_names(model, subgroup) == []


@pytest.mark.parametrize("hospital", ["hungary", "long-beach", "switzerland"])
def test_another_case_mix_is_not_another_coding(model, hospital):
    assert list_blocked_names(model, load_example(hospital)[0].raw_cells.drop(columns="fbs")) == []


@pytest.mark.parametrize("row_count", [3, 12, 303])
def test_one_stray_code_refuses_only_its_row(model, cleveland, row_count):
    frame = cleveland[:row_count].copy()
    frame = frame.assign(cp=frame.cp.replace("1", "2"))  # As if the codes had moved up by one.
    frame.loc[2, "cp"] = "5"
    assert np.flatnonzero(np.isnan(model.risk(frame))).tolist() == [2]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        (ColumnMapping({"trestbps": "thalach"}), "cannot be both"),
        (ColumnMapping({"weight": "age"}), "does not read “weight”"),
        (ColumnMapping(units={"chol": "kg"}), "The choices are same, mmol/L"),
        (ColumnMapping(units={"chol": "x0"}), "positive factor"),
        (ColumnMapping(units={"cp": "x2"}), "has no unit"),
        (ColumnMapping(values={"cp": {"1": "9", "4": "4"}}), "no category “9”"),
    ],
)
def test_invalid_mapping_is_rejected(model, cleveland, mapping, message):
    with pytest.raises(RiskSwarmError, match=message):
        model.risk(cleveland[:3], mapping)


@pytest.mark.parametrize("row_count", [1, 6, 80])
def test_another_unit_gets_no_risk_until_it_is_stated(row_count):
    model, frame = get_clinical_study().model, make_clinical_frame(row_count, seed=1)
    converted = frame.assign(cholesterol=frame.cholesterol / 38.67)
    assessed = model.assess(converted)
    assert assessed.risk.isna().all()
    assert assessed.warnings.str.contains("may be in mmol/L").all()
    suffixed = converted.assign(cholesterol=converted.cholesterol.map("{:.9f} mmol/L".format))
    for risks in (
        model.risk(converted, ColumnMapping(units={"cholesterol": "mmol/l"})),
        model.risk(converted, ColumnMapping(units={"cholesterol": "x38.67"})),
        model.risk(suffixed),
    ):
        np.testing.assert_allclose(risks, model.risk(frame))


def test_one_value_in_another_unit_refuses_only_its_row():
    frame = make_clinical_frame(20, seed=1)
    frame.loc[4, "cholesterol"] = 5.6
    assert np.flatnonzero(np.isnan(get_clinical_study().model.risk(frame))).tolist() == [4]


@pytest.mark.parametrize(
    ("name", "median", "log_std", "value", "expected_unit"),
    [
        ("glucose", 120, 0.25, 6.5, "mmol/L"),
        ("glucose", 120, 0.25, 650, None),
        ("glucose", 120, 0.25, 40, None),
        ("glucose", 6, 0.25, 110, "mg/dL"),
        ("x7", 120, 0.25, 6.66, "x18.016"),
        ("creatinine", 1, 0.4, 90, "µmol/L"),
        ("creatinine", 1, 0.4, 11, None),
        ("height", 168, 0.05, 1.7, "m"),
        ("weight", 75, 0.17, 170, None),
        ("temperature", 37.2, 0.015, 99.5, "°F"),
        ("temperature", 37.2, 0.015, 41.5, None),
        ("crp", 7, 0.9, 400, None),
    ],
)
def test_single_value_is_questioned_only_if_another_unit_explains_it(
    name, median, log_std, value, expected_unit
):
    column = Column(name, "number")
    profile = compute_profile(column, median * np.random.default_rng(0).lognormal(0, log_std, 400))
    mismatch = detect_unit_mismatch(column, profile, np.array([value], dtype=float))
    assert (mismatch.conversions[0].unit if mismatch else None) == expected_unit
    if expected_unit:
        converted = parse_conversion(column, profile, expected_unit).convert_values(value)
        assert converted == pytest.approx(median, rel=0.05)


def test_stray_training_value_does_not_hide_another_unit():
    column = Column("glucose", "number")
    values = np.append(120 * np.random.default_rng(0).lognormal(0, 0.25, 400), 4.5)
    assert detect_unit_mismatch(column, compute_profile(column, values), np.array([6.5]))


@pytest.mark.parametrize("row_count", [1, 3])
def test_filled_template_gives_the_same_risks(model, cleveland, row_count):
    template = render_template_csv(model)
    assert "Serum cholesterol [chol]: number in mg/dL" in template
    assert "[cp]: 1 = Typical angina / 2 = Atypical angina" in template
    patients = cleveland[:row_count].assign(fbs="0")[[c.name for c in model.input_columns]]
    content = (template + patients.to_csv(index=False, header=False)).encode("utf-8-sig")
    for filled in (model.read_file(content), pd.read_csv(io.BytesIO(content))):
        np.testing.assert_allclose(model.risk(filled), model.risk(patients))


def test_remark_and_misaligned_row_keep_their_positions():
    model, frame = get_clinical_study().model, make_clinical_frame(12, seed=1)
    frame.insert(0, "id", [f"P{number:03}" for number in range(1, 13)])
    lines = frame.drop(columns="outcome").to_csv(index=False).splitlines()
    lines[1], lines[5] = "P001, did not attend", "P005,61,220,3,5,never"
    scored = render_scored_csv(model, model.read_file("\n".join(lines).encode()))
    rows = list(csv.DictReader(io.StringIO(scored)))
    assert [row["id"] for row in rows] == frame.id.tolist()
    assert [index for index, row in enumerate(rows) if not row["risk"]] == [0, 4]


def test_library_remembers_a_mapping_per_model_and_layout_without_cell_values(model, tmp_path):
    clinical, frame = get_clinical_study().model, make_clinical_frame(30, seed=1)
    frame = frame.assign(smoking=frame.smoking.replace("never", "Nichtraucher"))
    table = make_table(frame.assign(outcome=frame.outcome.replace("yes", "verstorben")))
    mapping = ColumnMapping(
        {}, {"smoking": {"Nichtraucher": "never"}}, {"marker": "/10"}, "outcome", ("verstorben",)
    )
    with_confirmation = mapping.merge(ColumnMapping(units={"age": "same"}))
    ModelLibrary(tmp_path).mappings.save_mapping(clinical, table, with_confirmation)
    [path] = tmp_path.glob("*.mapping")
    assert not {"Nichtraucher", "verstorben"} & set(path.read_text().split('"'))
    store = ModelLibrary(tmp_path).mappings
    assert store.restore_mapping(replace(clinical, id="copy"), table) == mapping
    assert store.restore_mapping(model, table) == ColumnMapping()
    assert store.restore_mapping(clinical, make_table(frame.assign(ward=1))) == ColumnMapping()
    path.write_text("{")
    assert store.restore_mapping(clinical, table) == ColumnMapping()
    guest_store = ModelLibrary(None).mappings
    guest_store.save_mapping(clinical, table, mapping)
    assert guest_store.restore_mapping(clinical, table) == mapping
