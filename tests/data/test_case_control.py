import numpy as np
import pandas as pd
import pytest

from core.data import CohortSpec, build_cohort
from core.data.reader import convert_frame_to_table
from core.study import is_case_control


def make_cohort(name, values, event_count=40, non_event_count=83, **columns):
    rng = np.random.default_rng(0)
    outcomes = np.repeat(values, [event_count, non_event_count])
    frame = pd.DataFrame(rng.normal(size=(len(outcomes), 2))).add_prefix("m")
    table = convert_frame_to_table(frame.assign(**{name: outcomes}, **columns), "table")
    return build_cohort(table, CohortSpec(name, (values[0],)))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("group", ("case", "control")),
        ("group", ("Cases", "Controls")),
        ("group", ("Alzheimer", "Healthy control")),
        ("Gruppe", ("Fall", "Kontrolle")),
        ("groupe", ("cas", "témoin")),
        ("grupo", ("caso", "controle")),
        ("gruppo", ("caso", "controllo")),
        ("группа", ("случай", "контроль")),
        ("组别", ("病例", "对照")),
        ("군", ("환자군", "대조군")),
        ("CaseControl", ("1", "0")),
    ],
)
def test_outcome_that_names_cases_and_controls_is_detected(name, values):
    assert is_case_control(make_cohort(name, values))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("died", ("yes", "no")),
        ("fall", ("yes", "no")),
        ("asthma", ("poor control", "good control")),
        ("pressure", ("uncontrolled", "controlled")),
        ("tumour", ("local failure", "control")),
        ("arm", ("treatment", "control")),
    ],
)
def test_ordinary_outcome_is_not_detected_even_at_an_exact_ratio(name, values):
    assert not is_case_control(make_cohort(name, values, 40, 40))


@pytest.mark.parametrize(("name", "values"), [("case", ("1", "0")), ("y", ("case", "non-case"))])
def test_cases_without_controls_need_an_exact_ratio(name, values):
    assert is_case_control(make_cohort(name, values, 40, 80))
    assert not is_case_control(make_cohort(name, values, 40, 83))


@pytest.mark.parametrize("pattern", ["{}", "S-{}"])
def test_matched_set_column_is_detected_and_is_not_a_predictor(pattern):
    sets = np.array([pattern.format(index % 40 + 1) for index in range(120)])
    cohort = make_cohort("y", ("1", "0"), 40, 80, triplet=sets)
    assert is_case_control(cohort)
    assert cohort.names == ("m0", "m1")
    shuffled = np.random.default_rng(0).permutation(sets)
    assert not is_case_control(make_cohort("y", ("1", "0"), 40, 80, triplet=shuffled))
