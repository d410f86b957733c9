"""Each cell is parsed, missing for a stated reason, or raised in a finding."""

import numpy as np
import pandas as pd
import pytest

from core.data.cohort import build_cohort, inspect_table
from core.data.cohort_spec import CohortSpec
from core.data.encode import encode_table
from core.data.options import Correction, ReadOptions
from core.data.reader import read_table

NAN = np.nan
AGES = list(range(40, 90))
RESULTS = [round(0.6 + index / 50, 2) for index in range(31)]


def read_column(cells, name="x", **correction):
    frame = pd.DataFrame({name: pd.Series(cells, dtype=object), "y": np.arange(len(cells)) % 2})
    options = ReadOptions(corrections={name: Correction(**correction)})
    return read_table(frame.to_csv(index=False).encode(), options=options)


def get_used_names(table):
    columns = inspect_table(table, CohortSpec("y"))["columns"]
    return [column["name"] for column in columns if column["used"]]


@pytest.mark.parametrize(
    ("ordinary", "cells", "expected"),
    [
        (AGES, [888, 999, -8], [NAN] * 3),
        (AGES, [555, -2, -3] * 3, [NAN] * 9),
        (AGES, ["über 90", "90 y más", "90 ans et plus"], [90] * 3),
        (RESULTS, ["1.3 h", "1.4 h", "1.5 h", "1.7 H*"], [1.3, 1.4, 1.5, 1.7]),
        (["2 h", "3 h"], ["45 m"], [0.75]),
        (AGES, ["NASK", "ASKU", "NI", "[Not Evaluated]", ".a"], [NAN] * 5),
        (AGES, ["fehlt", "verweigert", "k.A.", "entfällt"] * 3, [NAN] * 12),
        (AGES, ["90+", "90 or older", 300, 302.4], [90] * 4),
        (RESULTS, ["1.6 H", "0.4L", "2.1 (HH)", "1.9*", "1.3↑"], [1.6, 0.4, 2.1, 1.9, 1.3]),
        (RESULTS, ["1.6 +", "0.4 -", "1.7 (high)"], [1.6, 0.4, 1.7]),
        ([f"{value} mg/dL" for value in RESULTS], ["1.6 mg/dL H", "4 mg/L"], [1.6, 0.4]),
        (RESULTS, ["1.25 hoch", "1.4 hoch", "3 hoch"], [1.25, 1.4, 3]),
        ([f"{age} years" for age in AGES], ["6 months", "18 mo"], [0.5, 1.5]),
        (["40+0", "41+0"], ["38+4", "39w2d", "37"], [38 + 4 / 7, 39 + 2 / 7, 37]),
        (["2:00", "3:00"], ["0:45", "26:30", "1:00:36"], [0.75, 26.5, 1.01]),
        (RESULTS, ["1,234", "1.111"], [1.234, 1.111]),
    ],
)
def test_notation_is_parsed_alike_in_training_and_in_a_single_new_row(ordinary, cells, expected):
    table = read_column([*ordinary, *cells])
    np.testing.assert_allclose(table.values[len(ordinary) :, 0], expected)
    for cell, value in dict(zip(cells, expected, strict=True)).items():
        encoded = encode_table(read_table(f'x,y\n"{cell}",1'.encode()), table.columns[:1])
        assert not encoded.errors
        np.testing.assert_allclose(encoded.values[0], value)


@pytest.mark.parametrize(
    "categories",
    [
        ("038.9", "410.1", "486", "584.9"),
        ("250.01", "401.9", "414.01", "786.59"),
        ("410.1", "428.2", "486", "584.9"),
        ("875/125", "500/125", "250/50"),
        ("1/2", "1/4", "3/4"),
        ("3+3", "3+4", "4+3"),
        ("0", "1+", "2+"),
        ("1:20", "1:40", "1:80"),
        ("1:40", "1:80", "1:160"),
        ("1", "2", "3a", "3b"),
        ("20/20", "20/40", "20/200"),
        ("Black, Hispanic", "White, Hispanic", "White, other"),
    ],
)
def test_codes_are_categories(categories):
    assert set(read_column(categories * 20).columns[0].categories) == set(categories)


@pytest.mark.parametrize(
    "cells",
    [
        [2.5, 5, 12.5, 100],
        [81, 162, 325],
        [-1, 0, 1],
        [-2, -1, 1, 2],
        [3, 7, 8, 9],
        [0, 30, 70, 99],
        [112.5, 150, 225, 600],
        [round(2.2046 * kilograms, 1) for kilograms in [*range(50, 100), 130]],
        ["1", "1,5", "2", "2,5", "3", "5"],
        ["1", "1,2", "1,3", "2", "2,3"],
        ["250", "500", "750", "1,250", "1,500"],
    ],
)
def test_few_distinct_quantities_stay_numbers(cells):
    table = read_column(cells * 20)
    assert [column.kind for column in table.columns] == ["number", "category"]
    assert not np.isnan(table.values).any()


@pytest.mark.parametrize(("levels", "codes"), [((0, 1), (9,)), ((1, 2), (7, 9)), ((0, 1), (99,))])
def test_non_response_code_beside_a_binary_is_missing(levels, codes):
    table = read_column([*levels * 20, *codes * 3])
    assert table.columns[0].categories == tuple(map(str, levels))
    assert np.isnan(table.values[40:, 0]).all()


@pytest.mark.parametrize(
    ("cells", "is_asked"),
    [
        ([1, 2, 3, 4, 5, 9], True),
        ([*AGES[:40], *[99] * 3], True),
        ([1, 2, 4, 8], False),
        (range(10), False),
    ],
)
def test_isolated_highest_code_is_kept_and_asked_about(cells, is_asked):
    table = read_column(sorted([*cells] * 10))
    assert not np.isnan(table.values).any()
    assert (
        "mean “not known”" in str(inspect_table(table, CohortSpec("y"))["findings"])
    ) == is_asked


@pytest.mark.parametrize("cells", [(0, 1), ("038.9", "410.1", "486")])
def test_corrected_unit_does_not_change_the_kind(cells):
    assert read_column(cells * 20, unit="mg").columns[0].kind == "category"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [([0.2, 0.3, 0.4, 0.5, 0.6, "45%"], 0.45), (["20%", "30%", "60%", 0.45], 45)],
)
def test_fractions_and_percentages_share_the_scale_of_the_majority(cells, expected):
    table = read_column(cells)
    assert (table.values[-1, 0], table.findings[0].kind) == (expected, "converted_values")


def test_hours_among_days_are_not_flags():
    assert read_column([*range(1, 31), *["36 h"] * 3]).findings[0].kind == "mixed_units"


def test_minority_unit_is_asked_about_and_converted_once_answered():
    cells = [*range(1, 17)] * 3 + ["6 Monate"] * 4
    assert get_used_names(read_column(cells)) == []
    for table in (read_column(cells, unit="years"), read_column(cells, name="age_years")):
        assert len(get_used_names(table)) == 1
        assert table.values[-1, 0] == 0.5


@pytest.mark.parametrize(
    ("mean", "deviation", "factor", "offset"), [(1, 0.2, 88.4, 0), (37, 0.7, 1.8, 32)]
)
def test_unmarked_second_unit_is_asked_about(mean, deviation, factor, offset):
    values = np.random.default_rng(0).normal(mean, deviation, 100)
    assert get_used_names(read_column(values.round(2))) == ["x"]
    values[:30] = factor * values[:30] + offset
    table = read_column(values.round(2))
    assert (get_used_names(table), table.findings[0].kind) == ([], "mixed_units")
    assert build_cohort(table, CohortSpec("y", ("1",), keep=("x",))).names == ("x",)
    answered = read_column(values.round(2), possible=(0, mean + 5 * deviation))
    assert (get_used_names(answered), np.isnan(answered.values).sum()) == (["x"], 30)


def test_blood_pressure_is_split_in_training_and_new_rows():
    table = read_column(["120/80", "135 / 85 mmHg", "NA", "150/95"], name="RR")
    assert table.names == ("RR", "RR systolic", "RR diastolic", "y")
    np.testing.assert_array_equal(table.values[:, 1:3].T, [[120, 135, NAN, 150], [80, 85, NAN, 95]])
    assert list(table.raw_cells) == ["RR", "y"]
    encoded = encode_table(read_table(b"RR,z\n110/70,1\n120,2\nhigh,3"), table.columns[1:3])
    assert (encoded.values[0].tolist(), list(encoded.errors)) == ([110, 70], [1, 2])


@pytest.mark.parametrize("options", [("1", "2", "3"), ("cough", "fever", "rash")])
def test_multi_select_becomes_one_indicator_for_each_option(options):
    first, second, third = options
    cells = [*options, f"{first},{third}", f"{second},{third}"] * 8
    table = read_column(cells)
    assert get_used_names(table) == [f"x: {option}" for option in options]
    new_table = read_table(f'x,y\n"{first},{second}",1\n,0'.encode())
    encoded = encode_table(new_table, table.columns[1:4])
    np.testing.assert_array_equal(encoded.values, [[1, 1, 0], [NAN] * 3])
    assert len(read_column(cells, kind="category").columns[0].categories) == 5


@pytest.mark.parametrize(("name", "median"), [("Tg", 2.7), ("FIT_Hb", 12), ("rr", 16)])
def test_name_alone_does_not_delete_values(name, median):
    values = np.random.default_rng(0).lognormal(np.log(median), 1.5, 200).round(1)
    values[:30] = 0
    np.testing.assert_array_equal(read_column(values, name).values[:, 0], values)


def test_impossible_value_is_found_among_few_distinct_values():
    table = read_column([100, 110, 120, 130, 140] * 10 + [12], "systolic")
    assert np.flatnonzero(np.isnan(table.values[:, 0])).tolist() == [50]


def test_identifiers_rounded_by_a_spreadsheet_do_not_group_patients():
    table = read_column([f"4.000{index % 20:02}E+11" for index in range(60)], "patient_id")
    assert "repeated_patients" not in str(inspect_table(table)["findings"])


def test_finding_does_not_advise_a_predictor_that_is_refused():
    for cells in (["01/02/2024", "03/04/2024"], [f"note {index} a" for index in range(1001)]):
        [finding] = inspect_table(read_column(cells), CohortSpec("y"))["findings"]
        assert "add it to the predictors" not in finding["message"]
