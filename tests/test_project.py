"""The project's files agree with its source: layers, dependencies and what an installation gets."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
SETUP = PROJECT["tool"]["setuptools"]
CORE_FILES = sorted(ROOT.glob("core/**/*.py"))
SOURCE_FILES = [ROOT / "app.py", *CORE_FILES, *ROOT.glob("pages/**/*.py")]


def walk_ast(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def find_absolute_imports(paths):
    modules = set()
    for node in (node for path in paths for node in walk_ast(path)):
        if isinstance(node, ast.Import):
            modules.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            modules.add(node.module.partition(".")[0])
    return modules - sys.stdlib_module_names


def find_imported_distributions(paths):
    distributions = packages_distributions()
    modules = find_absolute_imports(paths) - {"benchmarks", "core", "models", "pages", "tests"}
    return {canonicalize_name(distributions.get(module, [module])[0]) for module in modules}


def index_requirements(requirements):
    return {
        canonicalize_name(requirement.name): requirement
        for requirement in map(Requirement, requirements)
    }


def read_pins(file):
    lines = (ROOT / file).read_text(encoding="utf-8").splitlines()
    return index_requirements(line.partition("#")[0] for line in lines if re.match(r"\w", line))


REQUIRED = index_requirements(PROJECT["project"]["dependencies"])
CLUSTER = index_requirements(PROJECT["project"]["optional-dependencies"]["cluster"])
TESTED = read_pins("requirements.txt") | read_pins("requirements-dev.txt")


def test_import_linter_contracts_hold():
    lint = "from importlinter.cli import lint_imports; exit(lint_imports(no_cache=True))"
    command = [sys.executable, "-X", "utf8", "-c", lint]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "4 kept" in result.stdout


def test_core_imports_itself_only_relatively():
    assert not find_absolute_imports(CORE_FILES) & {"core", "riskswarm"}


def test_the_dependencies_are_exactly_what_the_source_imports():
    assert find_imported_distributions(SOURCE_FILES) == {*REQUIRED, *CLUSTER}
    local_files = [path for path in SOURCE_FILES if not path.name.startswith("cluster")]
    assert find_imported_distributions(local_files) == set(REQUIRED)


def test_every_dependency_is_pinned_inside_its_range():
    assert read_pins("requirements.txt").keys() == REQUIRED.keys()
    for name, supported in (REQUIRED | CLUSTER).items():
        [pin] = TESTED[name].specifier
        assert pin.operator == "=="
        assert pin.version in supported.specifier, name


def test_test_dependencies_are_pinned():
    assert find_imported_distributions(ROOT.glob("tests/**/*.py")) <= TESTED.keys()


def test_the_launcher_needs_only_the_standard_library():
    assert find_absolute_imports([ROOT / "run.py"]) == set()


def test_every_source_package_is_installed():
    packages = {
        ".".join(("riskswarm", *path.parent.relative_to(ROOT).parts)) for path in SOURCE_FILES
    }
    assert set(SETUP["packages"]) == packages


def test_every_committed_data_file_is_installed_by_name():
    if not (ROOT / ".git").exists():
        pytest.skip("only git knows which files belong to the project")
    listing = ["git", "ls-files", "core", "pages", ".streamlit", "models/*.riskmodel"]
    committed = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    data = {name for name in committed if not name.endswith(".py")}
    assert set(SETUP["package-data"]["riskswarm"]) == data


def test_text_io_specifies_utf8():
    unspecified = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in SOURCE_FILES
        for node in walk_ast(path)
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", "") in ("read_text", "write_text")
        and "utf-8" not in ast.unparse(node)
    ]
    assert unspecified == []
