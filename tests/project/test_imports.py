"""Imports run one way. docs/architecture.md gives the reasons."""

import ast
import graphlib
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from course_lib._old_names import OLD_NAMES
from course_tools.bootstrap import ROOT

CHECKING, SANDBOX = "course_kit.checking", "course_tools.sandbox"
MAY_NOT_IMPORT = {
    "course_lib": ["course_kit", "course_tools"],
    "course_lib.counting": ["course_lib.models", "course_lib.training"],
    "course_lib.models": ["course_lib.counting", "course_lib.training"],
    "course_kit": ["course_tools", "subprocess"],
    "course_kit.drawing": [CHECKING, "course_kit.pictures"],
    CHECKING: ["course_kit.drawing", "course_kit.pictures"],
    f"{CHECKING}.data": [f"{CHECKING}.{stage}" for stage in ("probing", "judging", "feedback")],
    f"{CHECKING}.probing": [f"{CHECKING}.{part}" for part in ("judging", "feedback", "store")],
    f"{CHECKING}.judging": [f"{CHECKING}.probing", f"{CHECKING}.feedback"],
    f"{CHECKING}.feedback": [f"{CHECKING}.probing"],
    "course_tools.authoring": ["course_tools.cli", "course_tools.grading", SANDBOX],
    "course_tools.distribution": ["course_tools.cli", "course_tools.grading", SANDBOX],
    "course_tools.runs": ["course_tools.cli", "course_tools.grading", SANDBOX],
    "course_tools.grading": ["course_tools.cli", f"{SANDBOX}.child"],
    SANDBOX: ["course_tools.cli", "course_tools.grading", "course_tools.authoring"],
    f"{SANDBOX}.coordinator": [f"{SANDBOX}.child", f"{CHECKING}.probing"],
    f"{SANDBOX}.child": [f"{SANDBOX}.coordinator", f"{CHECKING}.judging", f"{CHECKING}.store"],
    f"{SANDBOX}.confinement": [f"{SANDBOX}.coordinator", f"{SANDBOX}.child"],
}


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imported_by(source):
    """Every dotted name that the source imports, inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module != "_shared":
            assert not node.level, "write imports in full, so that this test can read them"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_in(*folders):
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    return {module_of(path): set(imported_by(path.read_bytes())) for path in paths}


SOURCES = imports_in("course_lib", "course_kit", "course_tools")


def is_within(name, package):
    return f"{name}.".startswith(f"{package}.")


def loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {name.split(".")[0] for name in done.stdout.split()} - set(sys.stdlib_module_names)


def test_an_import_is_seen_however_it_is_written():
    source = "import a.b\ndef f():\n    from c import d\nfrom e.f import g as h"
    assert set(imported_by(source)) == {"a.b", "c.d", "e.f.g"}


@pytest.mark.parametrize("package", MAY_NOT_IMPORT)
def test_a_package_imports_only_what_lies_below_it(package):
    modules = [module for module in SOURCES if is_within(module, package)]
    assert modules
    for module in modules:
        for other in MAY_NOT_IMPORT[package]:
            assert not [name for name in SOURCES[module] if is_within(name, other)], module


def test_the_numpy_modules_import_no_subpackage():
    packages = ("course_lib.counting", "course_lib.models", "course_lib.training")
    for path in (ROOT / "course_lib").glob("[!_]*.py"):
        assert not [name for name in SOURCES[module_of(path)] if name.startswith(packages)], path


def test_there_is_no_cycle():
    def home(name):
        return name if name in SOURCES else name.rpartition(".")[0]

    graph = {module: set(map(home, names)) for module, names in SOURCES.items()}
    graphlib.TopologicalSorter(graph).prepare()


def test_no_notebook_imports_the_tools():
    for module, names in imports_in("notebooks/src", "solutions/src").items():
        assert not [name for name in names if name.startswith("course_tools")], module


def test_the_project_uses_no_old_name():
    old = set()
    for module, homes in OLD_NAMES.items():
        if isinstance(homes, str) or module not in homes:
            old.add(module)
        else:
            names = " ".join(homes.values()).split()
            old |= {f"{module}.{name}" for name in names if name != "*"}
    users = SOURCES | imports_in("notebooks", "solutions", "benchmarks", "tests")
    for module, names in users.items():
        used = [name for name in names if any(is_within(name, gone) for gone in old)]
        assert not used or module.startswith("tests.compatibility"), module
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("solutions/keys/*/*.py")]
    for page in [*pages, *ROOT.glob("*/src/*.py")]:
        for name in re.findall(r"course_\w+(?:\.\w+)+", page.read_text(encoding="utf-8")):
            assert not any(is_within(name, gone) for gone in old), (page, name)


def test_every_imported_library_is_declared():
    def plain(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("-", "_")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {*map(plain, project["dependencies"]), "resvg_py"}  # only `course build` needs it
    providers = packages_distributions()
    for module, names in SOURCES.items():
        for top in {name.partition(".")[0] for name in names} - {
            *sys.stdlib_module_names,
            *SOURCES,
        }:
            assert declared & set(map(plain, providers.get(top, [top]))), f"{module} imports {top}"


def test_the_library_stays_small():
    lines = sum(path.read_bytes().count(b"\n") for path in (ROOT / "course_lib").rglob("*.py"))
    assert lines < 4500


def test_counting_needs_only_the_standard_library():
    count = "import course_lib; course_lib.calculate_params(vocab_size=9, d_model=4, n_layers=1)"
    assert loaded_by(count) - loaded_by("pass") == {"course_lib"}


def test_nothing_heavy_is_imported_until_it_is_needed():
    code = (
        "import course_lib.models, course_lib.training, course_kit.configs, course_kit.texts\n"
        "import course_kit.drawing, course_kit.pictures.welcome\n"
        "from course_kit import check, hint\n"
        "from course_kit.weights import load_gpt2"
    )
    assert not loaded_by(code) & {"torch", "jupyterlab", "PIL", "matplotlib", "course_tools"}
