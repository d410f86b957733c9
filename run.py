"""Install RiskSwarm's dependencies in .venv and run it. Needs only Python 3.15 or newer.

python run.py              open the app
python run.py test ...     run the tests; further arguments go to pytest
python run.py train ...    any other arguments go to the riskswarm command
"""

from __future__ import annotations

import os
import subprocess
import sys
import venv
from pathlib import Path

MIN_PYTHON = (3, 15)
UV_REQUIREMENT = "uv==0.14.1"
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
UV = PYTHON.with_name("uv.exe" if os.name == "nt" else "uv")


def is_environment_usable() -> bool:
    """False after an interrupted first run, or if another Python created the environment."""
    check_version = f"import sys; sys.exit(sys.version_info[:2] != {sys.version_info[:2]})"
    return UV.exists() and PYTHON.exists() and run_silently([PYTHON, "-c", check_version])


def run_silently(command: list[str | Path]) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def run_installer(command: list[str | Path]) -> None:
    # Standard output belongs to the riskswarm command, which may be writing JSON or CSV.
    if subprocess.call([*command, "--only-binary", ":all:"], stdout=sys.stderr):
        sys.exit("The installation failed for the reason above. Run this again to continue.")


def install_requirements(file_name: str) -> None:
    if not is_environment_usable():
        print(f"Creating {VENV}", file=sys.stderr)
        venv.create(VENV, clear=True, symlinks=os.name != "nt", with_pip=True)
        run_installer([PYTHON, "-m", "pip", "install", "--quiet", UV_REQUIREMENT])
    install: list[str | Path] = [UV, "pip", "install", "--python", PYTHON, "-r", ROOT / file_name]
    if not run_silently([*install, "--check", "--offline"]):
        print(
            "Installing what RiskSwarm needs. This can take a few minutes, once.", file=sys.stderr
        )
        # Hospital proxies sign with certificates that only the operating system trusts.
        run_installer([*install, "--compile-bytecode", "--system-certs"])


def run_python(arguments: list[str]) -> None:
    command = [str(PYTHON), *arguments]
    if os.name == "posix":
        os.execv(PYTHON, command)  # Signals sent to this process then reach the command.
    try:
        sys.exit(subprocess.call(command))
    except KeyboardInterrupt:
        sys.exit(130)


def main(arguments: list[str]) -> None:
    if sys.version_info < MIN_PYTHON:
        required = ".".join(map(str, MIN_PYTHON))
        sys.exit(
            f"RiskSwarm needs Python {required} or newer; this is {sys.version.split()[0]}. "
            f"Install it from https://www.python.org/downloads/, then run: python{required} run.py "
            f"(on Windows: py -{required} run.py)"
        )
    if arguments[:1] == ["test"]:
        install_requirements("requirements-dev.txt")
        os.chdir(ROOT)
        # Busy-waiting threads in two test processes make the networks' tests far slower.
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        run_python(["-m", "pytest", "--numprocesses=2", "--dist=loadfile", *arguments[1:]])
    else:
        install_requirements("requirements.txt")
        # The working directory is unchanged, so that the user's relative paths still resolve.
        os.environ["PYTHONPATH"] = str(ROOT)
        run_python(["-P", "-m", "core", *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
