"""The examples in the README and the manual run, and their links resolve."""

import re
import shlex
from pathlib import Path

from core.cli import parser

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def extract_code_blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def run_example(page):
    [example] = extract_code_blocks(page, "python")
    namespace = {}
    exec(example.replace("riskswarm.core", "core"), namespace)
    return namespace


def test_readme_commands_train_and_predict(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for line in extract_code_blocks("README.md", "sh")[1].splitlines():
        arguments = shlex.split(line.removeprefix("python run.py"))
        assert (
            parser.main(
                [str(ROOT / argument) if "/" in argument else argument for argument in arguments]
            )
            == 0
        )
    _, scored = capsys.readouterr().out.split("risk,risk_low,risk_high,warnings\n")
    assert len(scored.splitlines()) == 155


def test_readme_python_example_predicts_high_risk(monkeypatch):
    monkeypatch.chdir(ROOT)
    result = run_example("README.md")["result"].iloc[0]
    assert 0.5 < result.risk_low < result.risk < result.risk_high


def test_manual_estimator_example_selects_feature_subset():
    namespace = run_example("docs/command-line.md")
    assert 0 < namespace["selector"].support_.sum() < 30
    assert set(namespace["model"].selected_features_) < set(namespace["X"].columns)


def test_relative_links_resolve_to_files_and_headings():
    pattern = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
    links = [(page, *link) for page in PAGES for link in pattern.findall(page.read_text("utf-8"))]
    assert any(anchor for _, _, anchor in links)
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name}: {path}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
