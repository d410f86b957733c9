"""Roles are proposed from the values, under names that give no hint."""

from copy import replace

import numpy as np
import pandas as pd
import pytest

from core.arrays import expit
from core.data import ROLE_LABELS, Derivation, assign_role, derive_columns
from core.data.cohort import build_cohort, inspect_table
from core.data.cohort_spec import CohortDecisions, CohortSpec, OutcomeSpec
from core.data.options import Correction, ReadOptions
from core.data.reader import read_table
from core.data.roles import PREDICTOR_HINT
from core.data.summary import summarize_cohort
from core.errors import RiskSwarmError
from core.execution.parallel import ExecutionConfig
from core.model.study_spec import StudySpec, TrainingSpec
from core.persistence.study_file import load_study, serialize_study
from core.study.hold_out import split_by_site
from core.study.run import run_study
from core.validation.external import validate_externally


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_patients(rng, count=400):
    frame = pd.DataFrame(
        {
            "age": rng.integers(35, 89, count),
            "sex": rng.choice(["female", "male"], count),
            "weight": rng.normal(78, 13, count).round(1),
            "crp": rng.lognormal(2, 0.8, count).round(1),
        }
    )
    return frame.assign(y=1 * (rng.random(count) < expit(-0.9 + (frame.age - 62) / 16)))


def make_visits(rng, constant_count=3, visit_counts=8):
    """90 patients with five markers. All but `constant_count` vary a little between visits."""
    patients = pd.DataFrame(rng.normal(size=(90, 5)).round(3)).add_prefix("m")
    frame = patients.assign(y=rng.integers(0, 2, 90)).loc[np.repeat(range(90), visit_counts)]
    frame.iloc[:, constant_count:5] += rng.normal(0, 0.08, (len(frame), 5 - constant_count))
    return frame.round(3).sample(frac=1, random_state=0)


def make_table(frame, **options):
    return read_table(frame.to_csv(index=False).encode(), options=ReadOptions(**options))


def make_cohort(frame, events=("1",), **spec_fields):
    return build_cohort(make_table(frame), CohortSpec("y", events, **spec_fields))


def get_excluded_roles(cohort):
    return {c.name: c.role for c in cohort.roles if c.role not in ("predictor", "outcome")}


def compute_split_fraction(cohort, patients):
    """The fraction of `patients` whose rows are in more than one group."""
    return (pd.Series(cohort.dataset.groups).groupby(np.asarray(patients)).nunique() > 1).mean()


@pytest.mark.parametrize("notation", ["random", "serial", "short", "text"])
def test_identifier_is_detected_under_any_name(rng, notation):
    frame = make_visits(rng, visit_counts=rng.integers(1, 12, 90))
    codes = {
        "random": rng.choice(90_000, 90, replace=False) + 10_000,
        "serial": np.arange(90) + 1,
        "short": np.arange(90) * 11 + rng.integers(0, 10, 90),
        "text": np.array([f"{chr(65 + n % 26)}{chr(65 + n // 26)}Q" for n in range(90)]),
    }[notation]
    cohort = make_cohort(frame.assign(kz=codes[frame.index]))
    assert get_excluded_roles(cohort) == {"kz": "patient"}
    assert cohort.sample_size.patient_count == 90


def test_identifier_is_detected_when_only_demographics_are_constant(rng):
    frame = make_patients(rng, 150).loc[np.repeat(range(150), 4)]
    frame = frame.assign(
        kz=frame.index * 37 + 20_000, **make_patients(rng, 600)[["weight", "crp"]].to_dict("list")
    )
    assert get_excluded_roles(make_cohort(frame)) == {"kz": "patient"}


def test_unique_random_code_is_unused_but_measurements_are_predictors(rng):
    codes, costs = rng.choice(900_000, 400, replace=False) + 100_000, rng.lognormal(11, 0.3, 400)
    frame = make_patients(rng).assign(kz=codes, load=costs.round())
    frame["income"] = rng.integers(20_000, 90_000, 400) + 9000 * frame.y
    assert get_excluded_roles(make_cohort(frame)) == {"kz": "unused"}


@pytest.mark.parametrize("constant_count", [0, 3])
def test_visits_without_identifier_share_a_group(rng, constant_count):
    frame = make_visits(rng, constant_count)
    cohort = make_cohort(frame)
    assert compute_split_fraction(cohort, frame.index) <= 0.05
    assert 75 <= cohort.sample_size.patient_count <= 95  # Similar patients may be merged.
    assert len(cohort.predictors) == 5
    assert make_cohort(frame, patient_column="").sample_size.patient_count == 720


def test_visits_with_constant_demographics_share_a_group(rng):
    frame = make_patients(rng, 120).loc[np.repeat(range(120), 5)]
    frame[["crp", "a", "b", "c"]] = rng.lognormal(2, 0.8, (600, 4)).round(1)
    cohort = make_cohort(frame)
    assert compute_split_fraction(cohort, frame.index) == 0
    assert cohort.sample_size.patient_count >= 110


@pytest.mark.parametrize("missing_fraction", [0.15, 0.3])
def test_stacked_imputations_share_a_group(rng, missing_fraction):
    values, y = pd.DataFrame(rng.normal(size=(100, 25))).add_prefix("m"), rng.integers(0, 2, 100)
    is_missing = rng.random(values.shape) < missing_fraction
    frame = pd.concat(
        values.mask(is_missing, rng.normal(size=values.shape)).round(3).assign(y=y, k=index)
        for index in range(10)
    )
    cohort = make_cohort(frame)
    assert compute_split_fraction(cohort, frame.index) <= 0.05
    assert cohort.sample_size.patient_count >= 88


def test_derived_columns_and_sites_do_not_merge_patients(rng):
    frame = make_patients(rng).assign(height=rng.normal(170, 9, 400).round())
    sites = rng.integers(0, 25, 400)
    frame = frame.assign(
        bmi=(frame.weight / (frame.height / 100) ** 2).round(1),
        pounds=(frame.weight * 2.2).round(),
        decade=frame.age // 10,
        beds=rng.integers(100, 900, 25)[sites],
        place=[chr(65 + site) for site in sites],
    )
    cohort = make_cohort(frame)
    assert (cohort.sample_size.patient_count, cohort.excluded) == (400, {})


def test_matched_sets_are_not_patients(rng):
    frame = make_patients(rng, 240).assign(y=[1, 0, 0] * 80, kz=np.repeat(range(1, 81), 3))
    frame[["age", "sex"]] = frame[["age", "sex"]].iloc[np.arange(240) // 3 * 3].to_numpy()
    cohort = make_cohort(frame)
    assert (cohort.sample_size.patient_count, get_excluded_roles(cohort)) == (240, {"kz": "unused"})


@pytest.mark.parametrize("design", ["fixed", "months", "window", "staggered"])
@pytest.mark.parametrize("event", ["0", "1"])
def test_follow_up_time_is_detected_under_any_name(rng, design, event):
    frame = make_patients(rng)
    is_complete, early = (frame.y == 0) & (rng.random(400) < 0.7), rng.integers(1, 365, 400)
    times = {
        "fixed": np.where(is_complete, 365, early),
        "months": np.where(is_complete, 12, early // 31 + 1),
        "window": np.where(is_complete, rng.integers(350, 380, 400), early) / 365.25,
        "staggered": np.where(frame.y, early * 3, rng.integers(700, 1800, 400)),
    }[design]
    cohort = make_cohort(frame.assign(kz=times.round(3)), (event,))
    assert get_excluded_roles(cohort) == {"kz": "follow_up_time"}


def test_bounded_scores_are_not_follow_up_times(rng):
    frame = make_patients(rng, 800)
    frame["a"] = np.clip(rng.normal(17 - 5 * frame.y, 4).round(), 3, 15)
    frame["b"] = np.clip(rng.normal(110 - 40 * frame.y, 35).round(-1), 0, 100)
    frame["c"] = np.clip(rng.normal(95 - 35 * frame.y, 20).round(), 5, 90)
    assert make_cohort(frame).excluded == {}


def test_column_equal_to_a_follow_up_time_is_known_only_later(rng):
    frame = make_patients(rng).assign(a=rng.integers(1, 60, 400))
    frame["b"] = frame.a.where(rng.random(400) < 0.7, frame.a // 2)
    assert make_cohort(frame).excluded == {}
    cohort = make_cohort(frame, roles={"a": "follow_up_time"})
    assert get_excluded_roles(cohort) == {"a": "follow_up_time", "b": "later"}


@pytest.mark.parametrize("codes", [(-1, 1), ("A", "B"), (5, 2)])
def test_component_of_a_common_outcome_is_known_only_later(rng, codes):
    frame = make_patients(rng, 500).assign(y=1 * (rng.random(500) < 0.55))
    frame["kz"] = np.take(codes, frame.index.isin(frame.index[frame.y == 1][:60]))
    assert get_excluded_roles(make_cohort(frame)) == {"kz": "later"}


def test_all_components_of_a_composite_outcome_are_known_only_later(rng):
    frame = make_patients(rng, 1000)
    parts = rng.integers(0, 4, 1000)
    frame = frame.assign(**{f"k{index}": frame.y * (parts == index) for index in range(4)})
    assert make_cohort(frame).excluded.keys() == {"k0", "k1", "k2", "k3"}


def test_name_alone_does_not_remove_a_predictor(rng):
    frame = make_patients(rng, 600)
    for name in ("wound_discharge", "relapse_prevention", "fetal_death_scan", "smoking_status"):
        frame[name] = 1 * (rng.random(600) < 0.2 + 0.3 * frame.y)
    for name in ("readmissions_last_year", "follow_up_visits"):
        frame[name] = rng.poisson(0.7 + 0.7 * frame.y)
    for name in ("os_iop", "survival_motor_neuron", "los_pressure"):
        frame[name] = rng.normal(16 + 3 * frame.y, 4).round()
    assert make_cohort(frame).excluded == {}


def test_later_endpoints_are_known_only_later(rng):
    frame = make_patients(rng, 500).assign(y=1 * (rng.random(500) < 0.2))
    frame["new_tumor_event"] = 1 * (rng.random(500) < np.where(frame.y, 0.85, 0.02))
    frame["kz"] = np.where(rng.random(500) < np.where(frame.y, 0.08, 0.01), "DECEASED", "LIVING")
    assert get_excluded_roles(make_cohort(frame)) == {"new_tumor_event": "later", "kz": "later"}


def test_frequency_table_equals_the_table_of_its_patients(rng):
    patients = make_patients(rng, 2000)
    patients = patients.assign(
        age=patients.age > 65, weight=patients.weight > 85, crp=patients.crp > 8
    )
    counts = patients.value_counts().rename("kz").reset_index()
    cohort, expected = make_cohort(counts), summarize_cohort(make_cohort(patients))
    actual = summarize_cohort(cohort)
    assert get_excluded_roles(cohort) == {"kz": "frequency"}
    assert (actual.table_one, actual.sample_size) == (expected.table_one, expected.sample_size)
    assert [step.row_count for step in actual.flow] == [
        32,
        *(s.row_count for s in expected.flow[1:]),
    ]
    split = split_by_site(cohort, "sex", ["male"])
    assert split.development.row_count == (patients.sex == "female").sum()
    assert make_cohort(counts, keep=("kz",)).row_count == 32


def test_assigned_frequency_applies_in_external_validation(rng):
    frames = [make_patients(rng, 100).assign(kz=rng.integers(1, 5, 100)) for _ in range(2)]
    spec = StudySpec(
        outcome=OutcomeSpec("y", ("1",)),
        cohort=CohortDecisions(roles={"kz": "frequency"}),
        training=TrainingSpec(selector="none", classifier="logistic"),
    )
    model = run_study(make_table(frames[0]), spec, execution=ExecutionConfig(jobs=1)).model
    assert model.cohort.patient_count == frames[0].kz.sum()
    assert validate_externally(model, make_table(frames[1])).cohort.row_count == frames[1].kz.sum()


def test_count_beside_a_continuous_column_is_not_a_frequency(rng):
    frame = make_patients(rng)[["y"]].assign(level=rng.normal(size=400), n=rng.poisson(3, 400))
    assert make_cohort(frame).excluded == {}


@pytest.mark.parametrize(("count", "cause"), [(1.5, "whole number"), (10**6, "limit is")])
def test_invalid_frequency_is_refused(rng, count, cause):
    frame = make_patients(rng).assign(kz=[count, *rng.integers(1, 9, 399)])
    with pytest.raises(RiskSwarmError, match=cause):
        make_cohort(frame, roles={"kz": "frequency"})


@pytest.mark.parametrize("names", [("record_id", "redcap_event_name"), ("kz", "zp")])
def test_event_rows_are_merged_without_using_later_values(rng, names):
    key, event = names
    patients = make_patients(rng).rename_axis(key).reset_index()
    baseline = patients.drop(columns="y").assign(crp=patients.crp.mask(patients.index < 50))
    month_3 = patients[[key, "crp", "y"]].assign(pain=rng.integers(0, 11, 400))
    month_6 = patients[[key]][patients.y == 0].assign(y=0)
    parts = [part.assign(**{event: f"t{n}"}) for n, part in enumerate((baseline, month_3, month_6))]
    frame = pd.concat(parts).sort_values(key, kind="stable")
    cohort = make_cohort(frame)
    assert get_excluded_roles(cohort) == {key: "patient", event: "unused", "pain": "later"}
    assert cohort.target.labels.tolist() == patients.y.tolist()
    np.testing.assert_array_equal(cohort.dataset.values[:, 3], baseline.crp)
    flow = [step.row_count for step in summarize_cohort(cohort).flow]
    assert flow[:3] == [len(frame), len(frame) - 400, 400]
    assert "pain" in make_cohort(frame, keep=("pain",)).names
    derived = (Derivation("double", "2 * pain"),)
    table = derive_columns(make_table(frame), derived)
    cohort = build_cohort(table, CohortSpec("y", ("1",), derived=derived))
    assert cohort.table.get_values("double").tolist() == (2 * month_3.pain).tolist()
    assert get_excluded_roles(cohort)["double"] == "later"
    assert make_cohort(frame, keep=(event,)).table.row_count == len(frame)


def test_visit_rows_with_random_gaps_are_not_merged(rng):
    frame = make_visits(rng).sort_index().rename_axis("patient").reset_index()
    frame = frame.assign(visit=frame.index % 8, m4=frame.m4.mask(rng.random(720) < 0.5))
    assert make_cohort(frame).row_count == 720


@pytest.mark.parametrize(
    ("known", "unknown"),
    [
        (("yes", "no"), "withdrew"),
        (("ja", "nein"), "verzogen"),
        (("dead", "alive"), "Lost to FU"),
        ((1, 0), 9),
        ((1, 0), -1),
        ((1, 2, 3), 9),
    ],
)
def test_unknown_outcome_is_not_a_non_event(rng, known, unknown):
    frame = make_patients(rng).assign(y=[unknown] * 30 + rng.choice(known, 370).tolist())
    cohort = make_cohort(frame, (str(known[0]),))
    assert (cohort.row_count, cohort.unlabeled_count) == (370, 30)


def test_valid_outcome_values_are_retained(rng):
    frame = make_patients(rng)
    for values in (range(10), ("yes", "no", "no, other cause"), ("alive", "dead", "transplant")):
        y = rng.choice(values, 400)
        assert make_cohort(frame.assign(y=y), (str(values[0]),)).row_count == 400
    table = make_table(
        frame.assign(y=rng.choice([0, 1, 9], 400)), corrections={"y": Correction(missing_codes=())}
    )
    assert build_cohort(table, CohortSpec("y", ("1",))).row_count == 400


@pytest.mark.parametrize("role", [role for role in ROLE_LABELS if role != "outcome"])
def test_assigned_role_survives_the_study_file(rng, role):
    frame = make_patients(rng).assign(kz=rng.integers(1, 40, 400))
    spec, column = StudySpec(outcome=OutcomeSpec("y", ("1",))), make_cohort(frame).roles[-1]
    spec = replace(spec, cohort=assign_role(spec.cohort, column, role))
    cohort_spec = load_study(serialize_study(spec).encode()).to_cohort_spec()
    cohort = build_cohort(make_table(frame), cohort_spec)
    assert (cohort.roles[-1].role, cohort.roles[-1].proposed_role) == (role, "predictor")
    assert ("kz" in cohort.names) == (role == "predictor")
    assert assign_role(spec.cohort, column, "predictor") == StudySpec().cohort


def test_finding_advises_a_predictor_only_if_it_is_accepted(rng):
    frame = make_patients(rng, 1200).assign(
        note=[f"note {index} of the ward" for index in range(1200)],
        remark=[f"remark {index % 300} of the ward" for index in range(1200)],
        seen=[f"0{index % 9 + 1}/0{index % 7 + 1}/2020" for index in range(1200)],
        born=pd.date_range("1950-01-01", periods=1200),
        serial=[f"{index // 900 + 1},{index % 900 + 100}" for index in range(1200)],
        id=range(1200),
    )
    table = read_table(
        frame.assign(weight=70, crp=frame.crp.round().astype(int))
        .to_csv(index=False, sep="\t")
        .encode()
    )
    findings = inspect_table(table, CohortSpec("y", ("1",)))["findings"]
    for name in frame.columns[5:]:
        is_advised = any(name in f["columns"] and f["undo"] == PREDICTOR_HINT for f in findings)
        assert is_advised == (name in ("remark", "born", "id"))
        if is_advised:
            assert name in build_cohort(table, CohortSpec("y", ("1",), keep=(name,))).names
        else:
            with pytest.raises(RiskSwarmError, match="cannot be a predictor"):
                build_cohort(table, CohortSpec("y", ("1",), keep=(name,)))
