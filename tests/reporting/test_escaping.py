import pytest

from core.reporting.escaping import (
    escape_csv_formula,
    escape_html,
    escape_markdown,
    escape_plotly,
    sanitize_file_name,
)


def test_markdown_syntax_is_escaped_and_autolinks_are_disabled():
    assert escape_markdown("![a](b)\n# *c*") == r"\!\[a\](b) \# \*c\*"
    assert escape_markdown("http://x www.y a@b >=") == (
        "http\\:\u2060//x www\u2060\\.y a\\@\u2060b \\>\u2060\\="
    )


def test_units_and_intraword_underscores_are_not_escaped():
    assert escape_markdown("serum_sodium (mmol/L, %)") == "serum_sodium (mmol/L, %)"
    assert escape_markdown("1) _a_ b__c") == r"1\) \_a\_ b\_\_c"


def test_tags_and_template_fields_are_escaped():
    assert escape_plotly('<a href="x">%{y}') == '&lt;a href="x"&gt;%&#123;y}'
    assert escape_html('<b title="x">&') == "&lt;b title=&quot;x&quot;&gt;&amp;"


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_csv_formula_is_escaped(cell):
    assert escape_csv_formula(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["-1.5", "+3", "-1,5", "-2e-3", "-", "a=b", ""])
def test_csv_numbers_and_plain_text_are_unchanged(cell):
    assert escape_csv_formula(cell) == cell


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Heart disease: Logistic (2)", "Heart-disease-Logistic-2"),
        ("../a\\b", "a-b"),
        ("Cœur", "Cœur"),
        ("NUL", "_NUL"),
        ("***", "unnamed"),
        ("x" * 500, "x" * 60),
    ],
)
def test_file_name_is_one_safe_path_component(text, name):
    assert sanitize_file_name(text) == name
