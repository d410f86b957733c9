"""Random tables round-trip in random dialects; corrupt files raise only RiskSwarmError."""

import csv
import io
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from core.data.cohort import inspect_table
from core.data.cohort_spec import CohortSpec
from core.data.encode import encode_table
from core.data.reader import read_table
from core.errors import RiskSwarmError

NAMES = ["Âge moyen", "x (mg/dL)", "a, b", "Größe", 'the "score"', "t;1", "β", "n.v", "% fat", "k"]
CATEGORY_SETS = [
    ("Yes", "No"),
    ("None", "Mild", "Très grave"),
    ("a, b", "c; d", "e f"),
    ("EU", "NA", "AS"),
]


def make_random_table(rng):
    row_count, names = (
        rng.randint(12, 40),
        rng.sample([n for n in NAMES if n != "β"], rng.randint(3, 8)),
    )
    # The first column determines the decimal mark; otherwise 1,234 is ambiguous.
    columns = {names[0]: [round(rng.uniform(-50, 50), 2) for _ in range(row_count)]}
    for name in names[1:]:
        if rng.random() < 0.35:
            categories = rng.choice(CATEGORY_SETS)
            columns[name] = [
                categories[row % len(categories)] for row in rng.sample(range(row_count), row_count)
            ]
        else:
            maximum, digits = rng.choice([50, 700, 4e5]), rng.randint(0, 3)
            columns[name] = [
                None if rng.random() < 0.1 else round(rng.uniform(3, maximum), digits)
                for _ in range(row_count)
            ]
    return columns


def write_in_random_dialect(columns, rng):
    separator, decimal = rng.choice(",;\t|"), rng.choice(".,")
    thousands = rng.choice(["", "", " ", "," if decimal == "." else "."])
    missing_token, padding = (
        rng.choice(["", "?", "NA", "N/A", ".", "#N/A"]),
        rng.choice(["", "", " "]),
    )

    def format_value(value):
        if value is None or isinstance(value, str):
            return (value or missing_token) + padding
        text = f"{value:,}".removesuffix(".0")
        return text.translate({ord(","): thousands, ord("."): decimal}) + padding

    rows = [
        list(columns),
        *([*map(format_value, row)] for row in zip(*columns.values(), strict=True)),
    ]
    if rng.random() < 0.3:
        rows.insert(1, ["" if isinstance(cells[0], str) else "mg/L" for cells in columns.values()])
    if rng.random() < 0.3:
        rows.insert(rng.randint(3, 9), [])
    if rng.random() < 0.3:
        rows.append(
            ["Total", *("" if isinstance(c[0], str) else "7" for c in [*columns.values()][1:])]
        )
    if rng.random() < 0.3:
        rows = [["Clinic export 2024"], [], *rows]
    if rng.random() < 0.3:
        rows = [[*row, ""] for row in rows]
    text = io.StringIO()
    quoting, line_ending = (
        rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
        rng.choice(["\n", "\r\n", "\r"]),
    )
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_ending).writerows(
        rows
    )
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.mark.parametrize("block", range(4))
def test_random_table_round_trips_in_random_dialect(block):
    for seed in range(75 * block, 75 * (block + 1)):
        rng = random.Random(seed)
        columns = make_random_table(rng)
        frame = read_table(write_in_random_dialect(columns, rng)).to_frame()
        actual = {name: [None if pd.isna(v) else v for v in frame[name]] for name in frame}
        assert actual == columns, f"seed {seed}"


def test_row_in_another_dialect_matches_training_values_or_is_rejected():
    rejected_count = 0
    for seed in range(150):
        rng = random.Random(seed)
        columns = make_random_table(rng)
        training = read_table(write_in_random_dialect(columns, rng))
        text = io.StringIO()
        csv.writer(text).writerows([list(columns), [cells[0] for cells in columns.values()]])
        result = encode_table(read_table(text.getvalue().encode()), training.columns)
        rejected_count += bool(result.errors)
        if not result.errors:
            np.testing.assert_array_equal(result.values[0], training.values[0], f"seed {seed}")
    assert rejected_count < 5


def make_valid_file(suffix, directory):
    frame = pd.DataFrame({"age": range(40, 70), "sex": ["m", "f"] * 15, "y": [0.0, 1, 1] * 10})
    path = directory / f"sound.{suffix}"
    if suffix == "arff":
        header = (
            "@relation r\n@attribute age numeric\n@attribute sex {m,f}\n@attribute y {0,1}\n@data\n"
        )
        return (header + frame.to_csv(index=False, header=False)).encode()
    {
        "csv": lambda: frame.to_csv(path, index=False),
        "xlsx": lambda: frame.to_excel(path, index=False),
        "parquet": lambda: frame.to_parquet(path),
        "sav": lambda: pyreadstat.write_sav(frame, path),
        "dta": lambda: pyreadstat.write_dta(frame, path),
        "xpt": lambda: pyreadstat.write_xport(frame, path),
    }[suffix]()
    return path.read_bytes()


@pytest.mark.parametrize("suffix", ["csv", "arff", "xlsx", "parquet", "sav", "dta", "xpt"])
def test_corrupt_file_parses_or_raises_riskswarm_error(suffix, tmp_path):
    valid = make_valid_file(suffix, tmp_path)
    assert inspect_table(read_table(valid), CohortSpec("y", ("1",)))["events"] == 20
    for seed in range(250 if suffix == "csv" else 40):
        rng, data = random.Random(seed), bytearray(valid)
        for _ in range(rng.randint(1, 4)):
            offset = rng.randrange(len(data) + 1)
            replacement = rng.choice(
                [b"", b'"', b",", b"\n", b";", b" ", b"1e999", rng.randbytes(2)]
            )
            data[offset : offset + rng.choice([0, 1, 2, 30, len(data)])] = replacement
        with suppress(RiskSwarmError):
            table = read_table(bytes(data))
            assert table.raw_cells.shape == table.to_frame().shape == table.values.shape
            assert not np.isinf(table.values).any()
            inspect_table(table)
            inspect_table(table, CohortSpec("y", ("1",)))
