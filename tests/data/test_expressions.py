from datetime import date

import numpy as np
import pandas as pd
import pytest

from core.data.derivation import Derivation, derive_columns
from core.data.eligibility import list_exclusion_steps, select_eligible_rows
from core.data.expressions import builders
from core.data.options import Correction, ReadOptions
from core.data.reader import read_table
from core.errors import RiskSwarmError

NAN = np.nan
CSV = """age,weight,height,sex,smoker,grade,born,seen,crp (mg/L),µ.ratio,class
17,81,1.8,Female,yes,1,2000-03-01,2018-02-28,0,1,3
18,60,1.5,male,no,2,2000-03-01,2018-03-01,4,2,4
,90,,M,Yes,3,2000-02-29,2020-02-29,9,3,5
70,,1.6,F,,2,,2021-06-15,,4,6
"""
TABLE = read_table(
    CSV.encode(), "t.csv", ReadOptions(corrections={"grade": Correction(kind="category")})
)


def derive_column(expression, table=TABLE):
    return derive_columns(table, [Derivation("result", expression)])


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("weight / height ** 2", [25, 60 / 2.25, NAN, NAN]),
        ("weight / height ** 2 >= 25", [1, 1, NAN, NAN]),
        (" -age ** 2 + 1e1\n", [-279, -314, NAN, -4890]),
        ("age ** 0", [1, 1, NAN, 1]),
        ("2 * (17 < age <= 18) + (age > 50)", [0, 2, NAN, 1]),
        ("log(`crp (mg/L)`)", [NAN, np.log(4), np.log(9), NAN]),
        ("log(`crp (mg/L)`) if `crp (mg/L)` > 0 else 0", [0, np.log(4), np.log(9), NAN]),
        ("1 / (age - 18)", [-1, NAN, NAN, 1 / 52]),
        ("9 ** 9 ** 9 ** age", [NAN] * 4),
        ("min(age, weight, 50) + max(age, 18)", [35, 36, NAN, NAN]),
        ("abs(-sqrt(µ.ratio * µ.ratio)) + exp(0) + class", [5, 7, 9, 11]),
        ("sex == 'female'", [1, 0, 0, 1]),
        ("“Male” != SEX", [1, 0, 0, 1]),
        ("smoker AND age >= 17", [1, 0, NAN, NAN]),
        ("smoker or age > 60", [1, 0, NAN, NAN]),
        ("not smoker", [0, 1, 0, NAN]),
        ("3 * smoker + (smoker == True) + (smoker == 1)", [5, 0, 5, NAN]),
        ("grade in [1, '3']", [1, 0, 1, 0]),
        ("grade not in (2)", [1, 0, 1, 0]),
        ("age not in (17, 70)", [0, 1, NAN, 0]),
        ("10 * grade + (grade >= 2)", [10, 21, 31, 21]),
        ("missing(age) or age >= 18", [0, 1, 1, 1]),
        ("not missing(age) and age >= 18", [0, 1, 0, 1]),
        ("seen - born", [6573, 6574, 7305, NAN]),
        ("years(born, seen)", [17, 18, 20, NAN]),
        ("years(born, '2018-03-01')", [18, 18, 18, NAN]),
        ("'2018-03-01' <= seen < '2021-01-01'", [0, 1, 1, 0]),
        ("max(seen, born + 6574) - '2018-03-01'", [0, 0, 730, NAN]),
    ],
)
def test_expression_gives_hand_calculated_values(expression, expected):
    np.testing.assert_allclose(derive_column(expression).values[:, -1], expected)


@pytest.mark.parametrize(
    ("expression", "position", "message"),
    [
        ("", 1, "empty"),
        ("µ.ratio / hieght", 11, "Did you mean “height”"),
        ("  age +", 8, "ends too soon"),
        ("age * * 2", 7, "not expected"),
        ("(age + 1", 1, "no partner"),
        ("age = 18", 5, "=="),
        ("height ^ 2", 8, "**"),
        ("heart rate > 3", 7, "backticks"),
        ("2age", 2, "operator"),
        ("age > 2,5", 1, "decimals with a point"),
        ("sex == 'femal'", 8, "is not a value of “sex”"),
        ("sex == 'male", 8, "never closed"),
        ("sex > 'F'", 1, "no order"),
        ("age + 'weight'", 7, "backticks"),
        ("grade == 1 or 2", 15, "not a condition"),
        ("seen > 2020-01-01", 8, "in quotes"),
        ("seen > '01/02/2020'", 8, "not a date"),
        ("seen * 2", 1, "is a date"),
        ("seen + 1", 1, "gives a date"),
        ("1 if age > 3", 1, "needs an “else”"),
        ("log(age, 10)", 1, "expected 1"),
        ("1 + 2", 1, "no column"),
        ("age + 1e999", 7, "too large"),
        ("age # comment", 5, "not expected"),
        ("print(age)", 1, "not a function"),
        ("__import__('os')", 1, "not a function"),
        ("(age).real", 6, "not expected"),
        ("age[0]", 1, "not a supported operation"),
        ("log(*age)", 5, "not a supported operation"),
        ("lambda: age", 7, "not expected"),
        ("f'{age}'", 2, "operator"),
        ("age\0", 4, "not expected"),
    ],
)
def test_bad_expression_is_rejected_with_its_position(expression, position, message):
    with pytest.raises(RiskSwarmError) as caught:
        derive_column(expression)
    assert f"at character {position}:" in str(caught.value)
    assert message in str(caught.value)


def test_size_and_depth_are_bounded():
    assert derive_column("+".join(["age"] * 140)).values[0, -1] == 140 * 17
    for expression in (
        "+".join(["age"] * 200),
        "(" * 3000 + "age" + ")" * 3000,
        "-" * 9000 + "age",
        "age in [" + "1," * 3000 + "]",
        "age" + " " * 10_000,
    ):
        with pytest.raises(RiskSwarmError, match=r"too deeply|The limit is"):
            derive_column(expression)


def test_pick_lists_write_valid_expressions():
    bands = derive_column(builders.build_bands("age", [65, 18, 100]))
    labels = ("Under 18", "18 to under 65", "65 to under 100", "100 or over")
    assert bands.columns[-1].categories == labels
    np.testing.assert_equal(bands.values[:, -1], [0, 1, NAN, 2])

    frame = pd.DataFrame({"a `b`": ['5" tall', "it's", "other", None], "if": [1, 2, 3, 4]})
    table = read_table(frame.to_csv(index=False).encode(), "t.csv")
    groups = [('"both"', ['5" tall', "it's"])]
    merged = derive_column(builders.build_merged_categories(table.columns[0], groups), table)
    assert merged.columns[-1].categories == ('"both"', "other")
    np.testing.assert_equal(merged.values[:, -1], [0, 0, 1, NAN])
    assert derive_column(builders.build_comparison("if", ">", 2.5), table).values[:, -1].sum() == 2
    assert (
        derive_column(builders.build_comparison("seen", ">", date(2020, 1, 1))).values[:, -1].sum()
        == 2
    )


def test_derived_columns_chain_and_can_be_replaced():
    derivations = [Derivation("bmi", "weight / height ** 2"), Derivation("big", "bmi > 26")]
    table = derive_columns(TABLE, derivations)
    assert table.to_frame()["big"].tolist()[:2] == ["0", "1"]
    assert table.raw_cells.shape == TABLE.raw_cells.shape
    assert derive_columns(table, derivations) is table
    assert derive_columns(table, []).names == TABLE.names
    with pytest.raises(RiskSwarmError, match="already a column"):
        derive_columns(TABLE, [Derivation("AGE", "age + 1")])
    assert "1 row (line 2)" in derive_column("log(`crp (mg/L)`)").findings[-1].message


def test_each_excluded_row_is_counted_under_its_first_failed_rule():
    rules = ["age >= 18", "weight > 0", "sex == 'male'"]
    table = select_eligible_rows(TABLE, rules)
    assert table.lines.tolist() == [3]
    assert [count for _, count in list_exclusion_steps(table)] == [1, 1, 0, 1, 0]
    assert table.ineligible_count == 3
    assert select_eligible_rows(table, rules) is table
    for rule, message in [("age > 200", "No row is eligible"), ("age", "not a condition")]:
        with pytest.raises(RiskSwarmError, match=message):
            select_eligible_rows(TABLE, [rule])
