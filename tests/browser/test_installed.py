"""RiskSwarm as a user installs it: in a new environment, outside the checkout."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.driver import find_launch_url
from tests.support.waiting import has_process_exited, wait_until

pytestmark = pytest.mark.installation

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
THEME = tomllib.loads((ROOT / ".streamlit/config.toml").read_text(encoding="utf-8"))["theme"]


def run_command(*command, **options):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a checkout that contains untracked patient tables."""
    source = tmp_path_factory.mktemp("source")
    for name in run_command("git", "ls-files", cwd=ROOT).splitlines():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    for untracked in ("stray.csv", "core/data/examples/stray.csv", "models/stray.riskmodel"):
        (source / untracked).write_text("age\n63\n")
    # Via the sdist, which tests that too.
    run_command(sys.executable, "-m", "build", source)
    [wheel_path] = source.glob("dist/*.whl")
    return wheel_path


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("environment")
    venv.create(directory, with_pip=True)
    # Constraints fix the versions without installing anything that the package does not ask for.
    pins = (ROOT / "requirements.txt").read_text(encoding="utf-8").replace("[auth]", "")
    (directory / "pins.txt").write_text(pins, encoding="utf-8")
    return directory


@pytest.fixture(params=["wheel", "git"])
def riskswarm(request, wheel, environment, tmp_path, monkeypatch):
    """The installed command, to be run in a directory that has a `core` of its own."""
    (tmp_path / "core").mkdir()
    (tmp_path / "core/__init__.py").write_text("raise SystemExit('the wrong core')")
    monkeypatch.chdir(tmp_path)
    for variable in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(variable, raising=False)
    scripts = environment / ("Scripts" if os.name == "nt" else "bin")
    pip = (scripts / "python", "-m", "pip")
    constraints = ("--constraint", environment / "pins.txt")
    if request.param == "wheel":
        # uv links the dependencies from its cache; pip would take minutes to unpack torch.
        run_command(UV, "pip", "install", "--python", scripts / "python", *constraints, wheel)
    else:
        run_command(*pip, "install", "--no-compile", *constraints, f"git+{ROOT.as_uri()}")
    yield scripts / "riskswarm"
    run_command(*pip, "uninstall", "--yes", "riskswarm")


def test_wheel_contains_one_package_and_no_untracked_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"riskswarm"}
    assert "riskswarm/core/data/examples/cleveland.csv" in names
    assert [name for name in names if "stray" in name] == []


def test_the_installed_command_trains_predicts_and_opens_the_themed_app(
    riskswarm, open_browser, unused_port
):
    table = shutil.copy(ROOT / "core/data/examples/wisconsin.csv", "patients.csv")
    outcome = ("--outcome", "class", "--event", "4")
    method = ("--selector", "pso", "--classifier", "logistic", "--budget", "100")
    trained = run_command(
        riskswarm, "train", table, *outcome, *method, "--out", "m.riskmodel", "--json"
    )
    assert json.loads(trained)["validated"]["auc"]["estimate"] > 0.95
    scored = csv.DictReader(run_command(riskswarm, "predict", "m.riskmodel", table).splitlines())
    risks = [float(row["risk"]) for row in scored]
    assert 0 <= min(risks) < 0.1 < 0.9 < max(risks) <= 1
    run_command(riskswarm, "report", "m.riskmodel", "--out", "report.html")
    library = "from riskswarm.core import load_model; load_model('m.riskmodel')"
    run_command(riskswarm.with_name("python"), "-c", library)

    port = unused_port()
    env = os.environ | {
        "STREAMLIT_SERVER_HEADLESS": "true",
        # The package sets these too, but a faulty one must not be let onto the network.
        "STREAMLIT_SERVER_ADDRESS": "127.0.0.1",
        "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "false",
    }
    log_path = Path("server.log")
    with log_path.open("wb") as output:
        server = psutil.Popen([riskswarm, "--port", str(port)], env=env, stdout=output)
    try:
        wait_until(lambda: server.poll() is not None or "token=" in log_path.read_text())
        launch_url = find_launch_url(log_path.read_text())
        app = open_browser(SimpleNamespace(url=f"http://127.0.0.1:{port}", launch_url=launch_url))
        app.open_path("patient")
        expect(app.page.locator(".st-key-lead")).to_contain_text("heart", ignore_case=True)
        colour = tuple(bytes.fromhex(THEME["light"]["textColor"].removeprefix("#")))
        expect(app.page.locator("h1")).to_have_css("color", f"rgb{colour}")
        app.train_example("Logistic")
        assert app.get_external_requests() == []
    finally:
        processes = [server, *server.children(recursive=True)]
        # On Windows the command is the server's parent, and a console would stop them both.
        for process in processes if os.name == "nt" else [server]:
            process.terminate()
    wait_until(lambda: all(map(has_process_exited, processes)))
