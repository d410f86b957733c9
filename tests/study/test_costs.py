import pytest

from core.data.examples import load_example
from core.errors import RiskSwarmError
from core.model.config import ClinicalTest
from core.study.costs import CostRow, group_into_tests, read_costs

EXPECTED_TESTS = (
    ClinicalTest("Bloods", 7.5, ("chol", "fbs")),
    ClinicalTest("thal", 1200.0, ("thal",)),
)


@pytest.fixture(scope="module")
def table():
    return load_example("cleveland")[0]


@pytest.mark.parametrize(
    "text",
    [
        "predictor,cost,test\nchol,7.5,Bloods\nfbs,7.5,Bloods\nthal,1200,\n",
        "predictor,cost,test\nchol,7.5,Bloods\nfbs,,bloods \nthal,1200,\nage,,\n",
        "Test;Predictor;Test cost (€)\r\nBloods;CHOL;7,5\r\nBloods;fbs;7,5\r\n;thal;1200\r\n",
        'Variable,Price,Test\nchol,£7.50,Bloods\nfbs,£7.50,Bloods\nThallium scan,"£1,200.00",\n',
    ],
)
def test_equivalent_cost_files_parse_to_the_same_tests(table, text):
    assert read_costs(text.encode(), "costs.csv", table) == EXPECTED_TESTS


def test_zero_cost_is_preserved(table):
    tests = read_costs(b"predictor,cost\nage,0\nsex,0\nca,99\n", "costs.csv", table)
    assert [test.cost for test in tests] == [0, 0, 99]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("predictor,cost\nchol,5\ntroponin,9\n", "troponin"),
        ("predictor,cost\nchol,5\nfbs,cheap\n", "cheap"),
        ("predictor,cost\nchol,5\nfbs,-2\n", "zero or more"),
        ("predictor,cost\nchol,5\nchol,6\n", "more than once"),
        ("predictor,cost,test\nchol,5,Bloods\nfbs,6,Bloods\n", "different costs"),
        ("predictor,cost,test\nchol,,Bloods\nfbs,6,\n", "no cost"),
        ("predictor,amount\nchol,5\nfbs,6\n", "headed"),
    ],
)
def test_invalid_cost_file_is_rejected_with_its_cause(table, text, cause):
    with pytest.raises(RiskSwarmError, match=cause):
        read_costs(text.encode(), "costs.csv", table)


def test_rows_without_a_cost_are_omitted():
    rows = [CostRow("age", None), CostRow("ca", 3.0)]
    assert group_into_tests(rows) == (ClinicalTest("ca", 3.0, ("ca",)),)
