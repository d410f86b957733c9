"""SPSS, Stata and SAS files are read with what they declare."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from core.data.encode import encode_table
from core.data.reader import read_table


@pytest.fixture
def write_file(tmp_path):
    def write(writer, columns, **options):
        writer(pd.DataFrame(columns), tmp_path / "table", **options)
        return (tmp_path / "table").read_bytes()

    return write


def test_measurement_level_and_labelled_missing_code_are_used(write_file):
    data = write_file(
        pyreadstat.write_sav,
        {"score": [0, 40, 70, 98, 99, 100], "ward": [1, 2, 3, 4, 5, 5]},
        variable_value_labels={"score": {0: "Kein Schmerz", 99: "Nicht erhoben"}},
        variable_measure={"score": "scale", "ward": "nominal"},
    )
    table = read_table(data)
    np.testing.assert_array_equal(table.values[:, 0], [0, 40, 70, 98, np.nan, 100])
    assert table.get_column("ward").categories == ("1", "2", "3", "4", "5")


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({55: "Verweigert"}, [55]),
        ({-2: "Filter", 101: "Nicht messbar"}, [-2, 101]),
        ({0: "No pain", 55: "Refused"}, [55]),
        ({0: "No pain", 50: "Moderate"}, []),
        ({100: "Full health"}, []),
        ({90: "90 or more"}, []),
    ],
)
def test_labelled_code_in_a_measurement_is_missing_unless_an_anchor(write_file, labels, expected):
    values = np.unique([*range(0, 101, 5), *labels]).astype(float)
    data = write_file(pyreadstat.write_sav, {"x": values}, variable_value_labels={"x": labels})
    assert values[np.isnan(read_table(data).values[:, 0])].tolist() == expected


def test_missing_range_applies_to_unseen_codes_in_new_files(write_file):
    ranges = {"x": [{"lo": 900, "hi": float("inf")}]}
    data = write_file(pyreadstat.write_sav, {"x": [30, 500, 800, 901]}, missing_ranges=ranges)
    encoded = encode_table(read_table(b"x,y\n950,1\n70,2"), read_table(data).columns)
    np.testing.assert_array_equal(encoded.values.ravel(), [np.nan, 70])


def test_new_file_may_declare_zero_as_missing(write_file):
    data = write_file(pyreadstat.write_sav, {"x": [0, 5]}, missing_ranges={"x": [0]})
    encoded = encode_table(read_table(data), read_table(b"x\n0\n4\n7").columns)
    np.testing.assert_array_equal(encoded.values.ravel(), [np.nan, 5])


def test_new_file_may_label_a_code_within_the_range(write_file):
    data = write_file(
        pyreadstat.write_sav,
        {"x": [55, 10, 20, 40, 70, 90]},
        variable_value_labels={"x": {55: "Verweigert"}},
    )
    encoded = encode_table(read_table(data), read_table(b"x\n0\n55\n70").columns)
    np.testing.assert_array_equal(encoded.values.ravel(), [np.nan, 10, 20, 40, 70, 90])


def test_spss_date_may_have_a_missing_code(write_file):
    data = write_file(
        pyreadstat.write_sav,
        {"seen": [13_926_038_400, -99, np.nan]},
        variable_format={"seen": "DATE11"},
        missing_ranges={"seen": [-99]},
    )
    assert read_table(data).parse_dates("seen").astype(str).tolist() == ["2024-01-31", "NaT", "NaT"]


@pytest.mark.parametrize(
    ("display_format", "value", "expected"),
    [
        ("%tm", 722, "2020-03-01"),
        ("%tq", 241, "2020-04-01"),
        ("%tdDD/NN/CCYY", 21915, "2020-01-01"),
        ("%tc", 21915.5 * 86_400_000, "2020-01-01"),
    ],
)
def test_stata_time_formats_are_dates(write_file, display_format, value, expected):
    data = write_file(pyreadstat.write_dta, {"t": [value]}, variable_format={"t": display_format})
    assert read_table(data).parse_dates("t")[0] == np.datetime64(expected)


@pytest.mark.parametrize("encoding", ["latin1", "utf-8"])
def test_transport_file_is_decoded(write_file, encoding):
    data = write_file(pyreadstat.write_xport, {"grade": ["é ±½°", "grave"]})
    data = data.replace("é ±½°".encode(), "é ±½°".encode(encoding).ljust(9))
    assert read_table(data).columns[0].categories == ("grave", "é ±½°")


def test_portable_file_is_read(write_file):
    assert read_table(write_file(pyreadstat.write_por, {"X": [3, 4.5]})).values.tolist() == [
        [3],
        [4.5],
    ]
