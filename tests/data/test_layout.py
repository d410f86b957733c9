"""Metadata above, inside and below a table does not change its values."""

import csv
import io

import numpy as np
import pytest

from core.data.reader import read_table

HEADER = ["id", "age", "sex", "weight", "died"]
ROWS = [[f"P{n:03}", 40 + n, "fm"[n % 2], 60.5 + n * 7 % 30, n % 3 // 2] for n in range(30)]
LABELS = ["Study number", "Age at entry", "Sex of patient", "Body weight", "Vital status"]
LEGEND = [["Key"], ["sex", 1, "male"], ["sex", 2, "female"], ["died", 1, "within 30 days"]]


def read_rows(*rows, **options):
    text = io.StringIO()
    csv.writer(text).writerows(row + [""] * (len(HEADER) - len(row)) for row in rows)
    return read_table(text.getvalue().encode(), **options)


@pytest.mark.parametrize(
    ("above", "between", "below"),
    [
        ([["2024-03-01"]], [], []),
        ([[2024], []], [], []),
        ([["Exported", "2024-03-01", "Site", "North", "v2"]], [], []),
        ([["Date", "2024-03-01", "Rows", 30, 2]], [], []),
        ([["Study", "Person", "Person", "Examination", "Result"]], [], []),
        ([["#Study number", *LABELS[1:]], ["#1", 1, 1, 1, 1]], [], []),
        ([], [LABELS, [f'{{"ImportId":"QID{n}"}}' for n in range(5)]], []),
        ([], [["", "years", "f/m", "kg", "yes/no"]], []),
        ([], [["", "years", "", "kg", "0=no, 1=yes"]], []),
        ([], [], [[], *LEGEND]),
        ([], [], LEGEND),
        ([], [], [[], ["Key"], [1, "male"], [2, "female"]]),
        ([], [], [[], ["Codes"], ["", "m", "", "male"], ["", "f", "", "female"]]),
        ([LABELS], [], []),
    ],
)
def test_table_with_metadata_equals_the_clean_table(above, between, below):
    table, expected = read_rows(*above, HEADER, *between, *ROWS, *below), read_rows(HEADER, *ROWS)
    assert table.names == expected.names
    assert [c.kind for c in table.columns] == [c.kind for c in expected.columns]
    np.testing.assert_array_equal(table.values, expected.values)
    assert "Not counted as patients" in table.findings[0].message


def test_coding_row_gives_value_labels():
    table = read_rows(HEADER, ["", "years", "", "kg", "0=alive, 1=dead"], *ROWS)
    assert table.get_column("died").value_labels == {"0": "alive", "1": "dead"}


@pytest.mark.parametrize("group_size", [3, 20])
@pytest.mark.parametrize("last_weight", [70, ""])
def test_last_group_of_a_sorted_table_is_not_a_legend(group_size, last_weight):
    first_group = [["North", *row[1:4], "no"] for row in ROWS]
    last_group = [["South", 50, "m", last_weight, "yes"]] * group_size
    table = read_rows(["site", *HEADER[1:]], *first_group, *last_group)
    assert table.row_count == len(ROWS) + group_size


def test_patient_with_a_remark_is_not_metadata():
    table = read_rows(HEADER, ["P100", "did not attend"], *ROWS, ["P101", "refused", "", "refused"])
    assert table.row_count == len(ROWS) + 2
