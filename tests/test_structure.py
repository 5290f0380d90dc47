"""The promises to other programs, and the seams at which the package is extended."""

import ast
import re
import subprocess
from collections import Counter
from dataclasses import fields, replace
from inspect import isfunction, signature
from pathlib import Path

import pytest
import typer

import repromatrix
from repromatrix.backends import BACKENDS
from repromatrix.backends.venv.backend import VenvBackend
from repromatrix.cli import build_app
from repromatrix.commands.shared.setup import Execution
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.frameworks.protocol import Framework, Stack
from repromatrix.study.flags import Selection
from rigs.released import SECOND
from rigs.user_folder import CHECKOUT

PACKAGE = Path(repromatrix.__file__).parent


def old_page(name):
    done = subprocess.run(
        ["git", "-C", CHECKOUT, "show", f"{SECOND}:docs/reference/{name}"], capture_output=True
    )
    if done.returncode:
        pytest.skip(f"needs a clone whose history has {SECOND}")
    return done.stdout.decode()


def test_what_the_last_releases_manual_shows_exists_or_has_an_upgrade_step():
    commands = typer.main.get_command(build_app("")).commands
    present = {(name, x) for name, each in commands.items() for p in each.params for x in p.opts}
    present |= {(name, name) for name in commands} | {("API", x) for x in repromatrix.__all__}
    functions = [x for name in repromatrix.__all__ if isfunction(x := getattr(repromatrix, name))]
    present |= {("keyword", x) for each in functions for x in signature(each).parameters}
    present |= {("keyword", x.name) for kind in (Selection, Execution) for x in fields(kind)}

    shown = set()
    for name, text in re.findall(r"(?ms)^## ([a-z]+)$(.*?)(?=^## )", old_page("flags.md")):
        shown |= {(name, x) for x in [name, *re.findall(r"(?:^\| |[:,] )`(-[\w-]+)", text, re.M)]}
    api = old_page("commands.md").partition("\n## Python\n")[2]
    shown |= {("API", x) for x in re.findall(r"(?:repromatrix\.(?!_)|`(?=[A-Z]))(\w+)", api)}
    shown |= {("keyword", x) for x in re.findall(r", (\w+)=", api)}

    log = CHECKOUT / "CHANGELOG.md"
    steps = re.findall(r"[\w-]+", log.read_text()) if log.exists() else []
    assert len(shown) > 300
    assert {(where, name) for where, name in shown - present if name not in steps} == set()


@pytest.mark.parametrize(
    ("home", "names"),
    [("frameworks", {"jax", "jaxlib"}), ("backends", {"docker", "venv", "existing"})],
)
def test_no_logic_elsewhere_compares_with_these_names(home, names):
    modules = [x for x in PACKAGE.rglob("*.py") if x.relative_to(PACKAGE).parts[0] != home]
    # An old format is described as it was, with the backends that there were then.
    modules = [x for x in modules if x.parent.name != "migrations"]
    found = [
        f"{module.name}:{node.lineno}"
        for module in modules
        for node in ast.walk(ast.parse(module.read_text()))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(x, ast.Constant) and x.value in names for x in ast.walk(node))
    ]
    assert (len(modules) > 100, found) == (True, [])


def test_a_type_name_has_one_meaning():
    # The programs in guest/ can import nothing of the rest, so some mirror its types.
    modules = [x for x in PACKAGE.rglob("*.py") if x.relative_to(PACKAGE).parts[0] != "guest"]
    names = Counter(
        node.name
        for module in modules
        for node in ast.parse(module.read_text()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert (len(names) > 100, [name for name, count in names.items() if count > 1]) == (True, [])


def test_no_pattern_repeats_a_group_possessively():
    # Before 3.11.5, as on Debian 12, Python matches those wrongly. An atomic group does the same.
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    sources = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.yaml")]
    assert [path.name for path in sources if possessive.search(path.read_text())] == []


def test_a_framework_is_one_class_and_one_line(user, index, monkeypatch):
    class Tensors(Framework):
        name = "tensors"
        guest = user.write("guest.py", "")

        def is_companion(self, package):
            return package == "tensors-core"

        def needs_companions(self, excludes):
            return True

        def stack_planner(self, sources, *, can_use_conda):
            def plan(request):
                wanted, core = request.requirements, f"tensors-core=={request.version}"
                return Stack(replace(wanted, requires=(*wanted.requires, core)))

            return plan

    monkeypatch.setitem(FRAMEWORKS, "tensors", Tensors())
    index.add_history("tensors", [""] * 3)
    index.add_history("tensors-core", ["", "", "1 / 0"])
    user.study("import tensors_core", requires=["tensors<3"])
    assert user.one().packages == {"tensors": "2.0", "tensors-core": "2.0"}
    user.study("import tensors_core")
    answer = repromatrix.bisect(package="tensors", good="1.0", backend="venv")
    assert [(c.package, c.first_bad) for c in answer.culprits] == [("tensors", "3.0")]


def test_a_backend_is_one_class_and_one_line(user, index, monkeypatch):
    class Other(VenvBackend):
        name = "other"

    monkeypatch.setitem(BACKENDS, "other", Other)
    user.study("")
    assert [(r.backend, r.cached) for x in ("venv", "other") for r in user.run(backend=x)] == [
        ("venv", False),
        ("other", False),
    ]
