import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.prerequisites import report_missing

RUN_SCRIPT = Path(__file__).parents[1] / "run.py"


def write_wheel(directory, version):
    with zipfile.ZipFile(directory / f"probe-{version}-py3-none-any.whl", "w") as wheel:
        prefix = f"probe-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: probe\nVersion: {version}\n"
        wheel.writestr(f"{prefix}/METADATA", metadata)
        wheel.writestr(f"{prefix}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{prefix}/RECORD", "")


@pytest.mark.installation
def test_installation_runs_once_and_again_after_a_change_or_a_failure(tmp_path):
    project, wheel_directory = tmp_path / "a project", tmp_path / "wheels"
    (project / "core").mkdir(parents=True)
    wheel_directory.mkdir()
    shutil.copy(RUN_SCRIPT, project)
    (project / "core/__main__.py").write_text(
        "import importlib.metadata as metadata, os, sys\n"
        "print(metadata.version('probe'), sys.prefix, os.getcwd(), *sys.argv[1:], sep='|')\n"
        "sys.exit(3)\n"
    )
    for version in (1, 2):
        write_wheel(wheel_directory, version)

    def run_script(version):
        requirements = f"--no-index\n--find-links {wheel_directory.as_uri()}\nprobe=={version}"
        (project / "requirements.txt").write_text(requirements)
        command = [sys.executable, project / "run.py", "train", "my table.csv"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    for version, is_installing in [(1, True), (1, False), (2, True)]:
        result = run_script(version)
        assert result.stdout == f"{version}|{project / '.venv'}|{tmp_path}|train|my table.csv\n"
        assert result.returncode == 3
        assert "Installing" in result.stderr if is_installing else result.stderr == ""
    for _ in range(2):
        result = run_script(3)
        assert (result.returncode, result.stdout) == (1, "")
        assert "installation failed" in result.stderr

    (project / ".venv/bin/python").unlink()
    (project / ".venv/bin/python").symlink_to("removed-python")
    assert run_script(2).stdout.startswith("2|")


def test_an_environment_of_another_python_version_is_not_reused(monkeypatch):
    is_environment_usable = runpy.run_path(str(RUN_SCRIPT))["is_environment_usable"]
    is_environment_usable.__globals__.update(PYTHON=Path(sys.executable), UV=RUN_SCRIPT)
    assert is_environment_usable()
    monkeypatch.setattr(sys, "version_info", (sys.version_info[0], sys.version_info[1] + 1, 0))
    assert not is_environment_usable()


def test_an_older_python_is_told_what_to_install(monkeypatch):
    main = runpy.run_path(str(RUN_SCRIPT))["main"]
    monkeypatch.setattr(sys, "version_info", (3, 14, 2))
    with pytest.raises(SystemExit, match=r"needs Python 3\.15 or newer.*python\.org"):
        main([])


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail), ("", pytest.skip)])
def test_a_missing_prerequisite_fails_in_ci_and_skips_elsewhere(monkeypatch, ci, outcome):
    monkeypatch.setitem(os.environ, "CI", ci)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as raised:
        report_missing("Chromium")
    assert raised.type is outcome.Exception
