import io
import json
import shlex

import pandas as pd
import pytest

from core import ColumnMapping, save_model
from core.cli.parser import main
from core.persistence.mapping_store import serialize_mapping
from tests.support.studies import get_clinical_study, make_clinical_frame

FRAME = make_clinical_frame(120, seed=1)


@pytest.fixture
def paths(tmp_path):
    save_model(get_clinical_study().model, tmp_path / "model.riskmodel")
    FRAME.assign(
        smoking=FRAME.smoking.map({"never": "nev", "former": "form", "current": "-1"}),
        cholesterol=FRAME.cholesterol / 38.67,
        outcome=FRAME.outcome.map({"yes": 2, "no": 1}),
    ).rename(columns={"age": "Alter"}).to_csv(tmp_path / "new.csv", index=False)
    return [str(tmp_path / "model.riskmodel"), str(tmp_path / "new.csv")]


def test_refusal_gives_the_options_that_answer_it(paths, capsys):
    assert main(["predict", *paths]) == 2
    output = capsys.readouterr()
    assert output.out == ""
    options = output.err.split("replacing each ?: ")[1]
    options = options.replace("cholesterol=?", "cholesterol=mmol/L").replace("-1=?", "-1=current")
    assert main(["predict", *paths, *shlex.split(options), "--column", "age=Alter"]) == 0
    risks = pd.read_csv(io.StringIO(capsys.readouterr().out)).risk
    assert risks.to_numpy() == pytest.approx(get_clinical_study().model.risk(FRAME), abs=1e-6)


def test_validate_takes_a_mapping_file_and_the_event(paths, tmp_path, capsys):
    values = {"smoking": {"nev": "never", "form": "former", "-1": "current"}}
    mapping = ColumnMapping({"age": "Alter"}, values, {"cholesterol": "mmol/L"})
    (path := tmp_path / "mapping.toml").write_text(serialize_mapping(mapping))
    arguments = ["validate", *paths, "--mapping", str(path), "--json"]
    assert main(arguments) == 2
    assert capsys.readouterr().err.endswith("--outcome outcome --event ?\n")
    assert main([*arguments, "--event", "2"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["rows"], result["events"]) == (120, (FRAME.outcome == "yes").sum())
    path.write_text("[colums]\n")
    assert main(arguments) == 2
    assert "colums" in capsys.readouterr().err
