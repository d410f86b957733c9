import numpy as np
import pytest

from core.data.cohort import build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.encode import encode_outcome, encode_table, read_patients
from core.data.examples import load_example, read_example_bytes
from core.data.options import Correction, ReadOptions
from core.data.reader import read_table


@pytest.fixture(scope="module")
def heart_cohort():
    return build_cohort(*load_example("cleveland"))


def encode_text(text, columns):
    return encode_table(read_table(text.encode()), columns)


def test_single_row_uses_training_decimal_marks_and_missing_codes():
    text = "sg;count;smoker;grade\n1,005;1.250;Yes;77\n1,01;1.234.567;No;3\n1,02;980;No;4\n"
    options = ReadOptions(corrections={"grade": Correction(missing_codes=("77",))})
    columns = read_table(text.encode(), options=options).columns
    result = encode_text("Grade;SG;count;smoker\n77;1,025;2.500;y\n", columns)
    np.testing.assert_array_equal(result.values, [[1.025, 2500, 1, np.nan]])


def test_detected_decimal_mark_overrides_training_mark():
    columns = read_table(b"a;b\n1,5;1.250\n2,5;1.234.567\n").columns
    assert encode_text("a,b\n1.5,1.250\n", columns).values.tolist() == [[1.5, 1.25]]


def test_categories_match_by_code_or_label_and_zero_cholesterol_is_missing(heart_cohort):
    coded = encode_text("sex,cp,exang,chol\n1.0,4,1,0\n", heart_cohort.predictors)
    labeled = encode_text(
        "Sex,Chest pain type,exang,chol\nM,asymptomatic,Y,?\n", heart_cohort.predictors
    )
    np.testing.assert_array_equal(coded.values, labeled.values)
    assert coded.values[0, 1:3].tolist() == [1, 3]
    assert coded.notes == {0: ["Serum cholesterol: “0” was read as not known"]}


def test_yes_matches_by_label_when_codes_are_reversed():
    ascites = load_example("hepatitis")[0].get_column("ascites")
    assert encode_text("id,ascites\n7,yes\n8,1\n9,no\n", [ascites]).values.ravel().tolist() == [
        0,
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [("50,9,200", "not a category"), ("500,1,200", "impossible"), ("50,1,5 mmol/L", "in mg/dL")],
)
def test_invalid_value_rejects_only_its_row(heart_cohort, cells, cause):
    result = encode_text(f"age,cp,chol\n60,2,210\n{cells}\n", heart_cohort.predictors)
    assert list(result.errors) == [1]
    assert cause in result.errors[1][0]


@pytest.mark.parametrize("first_cell", [0, 1])
def test_headerless_row_matches_by_position_with_or_without_outcome(first_cell):
    lines = read_example_bytes("hepatitis").decode().splitlines()[1:]
    cohort = build_cohort(read_table("\n".join(lines).encode()), CohortSpec("class", ("1",)))
    result = encode_text(",".join(lines[0].split(",")[first_cell:]), cohort.predictors)
    np.testing.assert_array_equal(result.values[0], cohort.dataset.values[0])


def test_saved_header_row_does_not_drop_data_rows():
    saved_options = ReadOptions(header_row=2)
    columns = read_table(b"x,y\na,b\n5,7\n6,9\n", options=saved_options).columns
    assert read_patients(b"a,b\n5,7\n6,9\n7,7\n", "", columns, saved_options).row_count == 3


def test_external_outcome_is_encoded_with_saved_events(heart_cohort):
    assert encode_outcome(load_example("hungary")[0], heart_cohort.outcome).sum() == 106


def test_f_means_false_only_in_a_boolean_column():
    columns = read_table(b"sex,smoker,age\n1,0,50\n0,1,60\n1,1,70\n").columns
    female = encode_text("sex,smoker,age\nF,yes,55\n", columns)
    assert "“F” is not a category" in female.errors[0][0]
    flags = encode_text("sex,smoker,age\n1,T,55\n0,F,65\n", columns)
    assert flags.values[:, 1].tolist() == [1, 0]
    mixed = read_table(b"sex,smoker,age\n1,T,50\n0,F,60\nF,1,70\n1,0,80\n1,0,90\n0,1,40\n")
    assert mixed.get_column("sex").categories == ("0", "1", "F")
    assert mixed.values[:, 1].tolist() == [1, 0, 1, 0, 0, 1]
