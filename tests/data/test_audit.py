import numpy as np
import pandas as pd
import pytest

from core.data.audit.duplicates import find_duplicates
from core.data.cohort import build_cohort, inspect_table
from core.data.cohort_spec import CohortSpec
from core.data.examples import load_example
from core.data.options import Correction, ReadOptions
from core.data.reader import read_table
from core.data.sample_size import compute_cox_snell, compute_riley_sizes
from core.data.summary import summarize_cohort
from core.errors import RiskSwarmError

ROW_COUNT = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def frame(rng):
    y = (rng.random(ROW_COUNT) < 0.3).astype(int)
    marker = (rng.normal(size=ROW_COUNT) + 2.6 * y).round(2)
    return pd.DataFrame(
        {
            "y": y,
            "age": rng.integers(30, 90, ROW_COUNT),
            "marker": marker,
            "lab": rng.normal(size=ROW_COUNT).round(2),
        }
    )


def make_table(frame, **options):
    return read_table(frame.to_csv(index=False).encode(), options=ReadOptions(**options))


def make_cohort(frame, **spec_fields):
    return build_cohort(make_table(frame), CohortSpec("y", ("1",), **spec_fields))


def test_strong_predictor_and_true_zeros_produce_no_findings(frame, rng):
    frame["cigarettes"] = rng.integers(0, 40, ROW_COUNT) * (rng.random(ROW_COUNT) < 0.4)
    frame["prothrombin time"] = (12 + rng.random(ROW_COUNT) + frame.y / 2).round(1)
    frame["family history of death"] = (rng.random(ROW_COUNT) < 0.2 + 0.3 * frame.y).astype(int)
    assert make_cohort(frame).findings == ()


def test_leaking_columns_are_excluded_unless_kept(frame, rng):
    leaks = {
        "a": np.where(rng.random(ROW_COUNT) < 0.01, 1 - frame.y, frame.y),
        "b": np.where(frame.y, rng.normal(size=ROW_COUNT), np.nan),
        "c": frame.y * 10 + rng.random(ROW_COUNT),
        "d": frame.y * rng.integers(0, 2, ROW_COUNT),
        "futime": (rng.exponential(900, ROW_COUNT) / (1 + frame.y)).round(),
        "died_1y": frame.y | (rng.random(ROW_COUNT) < 0.3),
    }
    frame = frame.assign(**leaks)
    assert make_cohort(frame).excluded == dict.fromkeys(leaks, "leak")
    assert "futime" in make_cohort(frame, keep=("futime",)).names


def test_identifier_text_and_date_columns_are_excluded(frame, rng):
    frame["n"] = rng.permutation(ROW_COUNT)
    frame["note"] = [f"seen by the team, case {n}" for n in range(ROW_COUNT)]
    frame["seen"] = pd.date_range("2020-01-01", periods=ROW_COUNT)
    assert set(make_cohort(frame).excluded) == {"n", "note", "seen"}


@pytest.mark.parametrize("with_new_ids", [False, True])
def test_duplicate_rows_share_a_group_and_count_once(frame, with_new_ids):
    doubled = pd.concat([frame, frame])
    if with_new_ids:
        doubled["id"] = range(2 * ROW_COUNT)
    cohort = make_cohort(doubled)
    assert (cohort.dataset.groups[:ROW_COUNT] == cohort.dataset.groups[ROW_COUNT:]).all()
    assert cohort.target.total_weight == ROW_COUNT
    assert make_cohort(doubled, remove_duplicates=True).row_count == ROW_COUNT


@pytest.mark.parametrize(
    ("row_count", "column_count"), [(60, 3), (400, 4), (400, 10), (5000, 14), (300, 18)]
)
def test_chance_matches_are_not_duplicates(rng, row_count, column_count):
    severity = rng.normal(size=(row_count, 1))
    signs = (severity + rng.normal(size=(row_count, column_count + 1)) > 0.5).astype(int)
    assert (
        make_cohort(
            pd.DataFrame(signs, columns=["y", *(f"s{n}" for n in range(column_count))])
        ).duplicate_count
        == 0
    )


def test_rows_of_one_patient_share_a_group(frame):
    frame["Patient ID"] = np.arange(ROW_COUNT) // 4 + 100
    assert len(set(make_cohort(frame).dataset.groups)) == ROW_COUNT / 4
    assert len(set(make_cohort(frame, patient_column="").dataset.groups)) == ROW_COUNT


def test_out_of_range_values_are_missing_unless_corrected(frame, rng):
    frame["sbp"] = [0, 16020, *rng.integers(90, 190, ROW_COUNT - 2)]
    table = make_table(frame)
    assert [note.kind for note in table.findings] == ["zero_as_missing", "implausible_values"]
    assert np.isnan(table.to_frame().sbp[:2]).all()
    corrected = make_table(
        frame, corrections={"sbp": Correction(missing_codes=(), possible=(None, None))}
    )
    assert corrected.to_frame().sbp[:2].tolist() == [0, 16020]


def test_ages_in_months_are_not_out_of_range(frame, rng):
    assert make_table(frame.assign(age=rng.exponential(45, ROW_COUNT).round())).findings == ()


def test_time_column_is_a_leak_for_a_survival_outcome(frame, rng):
    frame["time"] = rng.integers(1, 900, ROW_COUNT)
    assert make_cohort(frame).excluded == {}
    survival = make_table(frame.rename(columns={"y": "status"}))
    assert build_cohort(survival, CohortSpec("status", ("1",))).excluded == {"time": "leak"}


def test_rows_with_missing_outcome_are_excluded_and_counted(frame):
    frame["y"] = ["", "?", "unknown", *frame.y[3:]]
    summary = summarize_cohort(make_cohort(frame))
    assert [step.row_count for step in summary.flow[:3]] == [ROW_COUNT, 3, ROW_COUNT - 3]


@pytest.mark.parametrize(
    ("y", "events", "cause"),
    [
        ([1] * ROW_COUNT, ("1",), "for every patient"),
        ([1] * 3 + [0] * (ROW_COUNT - 3), ("1",), "Too few events: only 3"),
        ([0, 1] * (ROW_COUNT // 2), (), "Say which values"),
        ([0, 1] * (ROW_COUNT // 2), ("2",), "No patient has “2”"),
        ([0, 1] * (ROW_COUNT // 2), ("0", "1"), "Every value"),
    ],
)
def test_invalid_outcome_error_states_the_cause(frame, y, events, cause):
    with pytest.raises(RiskSwarmError, match=cause):
        build_cohort(make_table(frame.assign(y=y)), CohortSpec("y", events))


def test_inspection_does_not_infer_the_event(frame):
    report = inspect_table(make_table(frame.assign(copy=frame.y)), CohortSpec("y"))
    assert report["events"] is None
    assert [finding["kind"] for finding in report["findings"]] == ["leak"]


def test_sample_sizes_match_published_values():
    assert compute_riley_sizes(24, 0.174, 0.288) == (623, 662, 221)
    assert compute_riley_sizes(30, 0.15, compute_cox_snell(0.75, 0.15)) == pytest.approx(
        (2474, 981, 196), rel=0.01
    )


def test_table_one_reports_medians_and_proportions_by_outcome():
    age, sex, *_ = summarize_cohort(build_cohort(*load_example("cleveland"))).table_one.rows
    assert age[:3] == ("Age, years, median (IQR)", "56 (48 to 61)", "58 (52 to 62)")
    assert sex[:4] == ("Sex: Male", "206 (68%)", "114 (82%)", "92 (56%)")


def test_summary_redacts_unparsed_cells_and_excluded_columns(frame):
    frame["lab"] = frame.lab.astype(str).mask(frame.index == 7, "ask Mrs Okafor")
    frame["mrn"] = (7_000_000 + frame.index).astype(str).where(frame.index != 9, "X7654321")
    frame["surname"] = np.resize(
        [f"Name{letter}" for letter in "ABCDEFGHIJKLMNOPQRST" * 2], ROW_COUNT
    )
    frame["surname"] += np.resize(["a"] * 20 + ["b"] * 20, ROW_COUNT)
    frame.loc[3, "surname"] = "NAMEDA"
    cohort = make_cohort(frame)
    displayed, saved = str(cohort.findings), summarize_cohort(cohort)
    for cell in ("Okafor", "X7654321", "NAMEDA"):
        assert cell in displayed
        assert cell not in str(saved)
    retained = {(finding.kind, *finding.columns) for finding in saved.findings}
    assert retained >= {
        ("unreadable_values", "lab"),
        ("identifier", "mrn"),
        ("identifier", "surname"),
    }


def test_large_identifier_keys_do_not_create_duplicates():
    values, y = np.array([[0.0], [1.0], [0.0], [1.0]]), np.zeros(4, dtype=np.intp)
    assert len(set(find_duplicates(values, y, [np.array([16, 0, 40, 41])]))) == 4


def test_stay_totals_and_ages_at_later_events_are_excluded(frame, rng):
    def mask_randomly(values):
        return values.where(rng.random(ROW_COUNT) < 0.2 + 0.4 * frame.y)

    leaks = {
        "TotalCharges": (rng.lognormal(8, 1, ROW_COUNT) * (1 + frame.y)).round(),
        "icu_days": rng.poisson(3 + 2 * frame.y),
        "age at stroke": mask_randomly(frame.age + rng.integers(1, 20, ROW_COUNT)),
    }
    earlier = {"age at first infarct": mask_randomly(frame.age - rng.integers(0, 20, ROW_COUNT))}
    assert make_cohort(frame.assign(**leaks, **earlier)).excluded == dict.fromkeys(leaks, "leak")


def test_value_above_max_magnitude_is_missing(frame):
    frame.loc[0, "lab"] = 8.99e307  # Stata's missing-value sentinel.
    cohort = make_cohort(frame)
    assert np.isnan(cohort.dataset.values[:, cohort.names.index("lab")]).sum() == 1
    assert [(f.kind, f.columns) for f in cohort.findings] == [("implausible_values", ("lab",))]
