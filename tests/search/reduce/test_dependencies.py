"""Merging modules and removing dependencies, with each program run in a process of its own."""

import ast
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest
from uv import find_uv_bin

from repromatrix.search.reduce.passes.dependencies import merge_modules, remove_dependencies
from repromatrix.search.reduce.passes.dependencies.merging import merged
from repromatrix.search.reduce.problem import MAIN, Ran
from repromatrix.search.reduce.source import imported_packages

# The package to blame. Its bad release refuses odd numbers, and doubles wrongly.
KEPT = """
import os
IS_BAD = os.environ["SIDE"] == "bad"
def check(number):
    if IS_BAD and number % 2:
        raise ValueError("odd")
def check_result(function, *arguments):
    check(function(*arguments))
def double(number):
    return 2 * number + IS_BAD
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))


class Problem:
    kept_packages = frozenset({"kept"})

    def python(self, side):
        return [sys.executable, "-SB"]

    def __init__(self, folder, files, libraries=(), has_good_side=True):
        self.folder, self.has_good_side, self.credited = folder, has_good_side, []
        write(folder / "site", {"kept.py": KEPT, **dict(libraries)})
        self.best = {name: dedent(text) for name, text in files.items()}
        self.error = self.run(self.best, "bad").error
        assert self.error

    def run(self, files, side):
        copy = Path(tempfile.mkdtemp(dir=self.folder))
        write(copy, files)
        variables = {**os.environ, "SIDE": side, "PYTHONPATH": str(self.folder / "site")}
        command = [*self.python(side), copy / MAIN]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        error = re.findall(r"(?m)^[\w.]*Error.*", done.stderr)[-1] if done.returncode else None
        return Ran(done.stdout, error, ())

    def consider(self, candidates):
        for position, files in enumerate(candidates):
            if self.run(files, "bad").error == self.error and (
                not self.has_good_side or not self.run(files, "good").error
            ):
                self.best = files
                return position
        return None

    def credit(self, module):
        self.credited.append(module)

    def say(self, stage):
        pass

    def result(self):
        assert list(self.best) == [MAIN]
        imported = imported_packages(ast.parse(self.best[MAIN]))
        assert imported - sys.stdlib_module_names <= self.kept_packages
        return self.best[MAIN]


MERGES = {
    "clashing names": {
        MAIN: "import a, b\nx = 3\ndef f(x): return a.x + x\nprint(a.f(), b.f(), f(5), list('q'))",
        "a.py": "x = 1\ndef f():\n global x\n x += 10\n return x\ndef list(): pass",
        "b.py": "x = 2\nclass f:\n x = 7\n def __repr__(self): return str((x, self.x))",
    },
    "relative imports, stars and re-exports": {
        MAIN: "from p import *\nimport p.q.r as r\nimport p.q\nprint(g(), p.q.r.h, r.h, p.t.u)",
        "p/__init__.py": "from .s import *\nfrom . import t\n__all__ = ['g']",
        "p/s.py": "from .q.r import h as k\ndef g(): return k + 1",
        "p/t.py": "u = 9",
        "p/q/r.py": "from ..t import u\nh = u * 2",
    },
    "order, cycles and imports inside functions": {
        MAIN: "print(0)\nimport a\nprint(3)\nimport b\nprint(a.f())",
        "a.py": "print(1)\ndef f():\n from b import y\n return y\nx = 4\nprint(2)",
        "b.py": "from a import x\ny = x + 1",
    },
    "attributes that are set, and modules as values": {
        MAIN: "import a\ndef f(): a.size = 5\nf()\nprint(a.g(), getattr(a, 'size'))",
        "a.py": "size = 1\ndef g(): return size",
    },
    "one name for two imports, and an import that is bound again": {
        MAIN: "import math as m\nfrom a import x, y\nx = x + 1\nprint(m.pi, x, y)",
        "a.py": "from __future__ import annotations\nimport json as m\nx: No = 1\ny = m.dumps([])",
    },
    "names that a module deletes": {
        MAIN: "from math import pi\nimport a\nprint(pi, a.y)",
        "a.py": "from math import pi\ny = [pi, 1]\ndel pi, y[1]",
    },
    "an import that fails": {
        MAIN: "import p\ntry:\n from p.gone import x\nexcept ImportError:\n x = 1\nprint(x)",
        "p/__init__.py": "",
    },
    "special names": {
        MAIN: "import p.a\nprint(__name__, p.a.folder, p.a.__name__, p.a.home)",
        "p/a.py": "folder = __file__.split('/')[-2]\nhome = __package__, __spec__.parent",
    },
}


@pytest.mark.parametrize("files", MERGES.values(), ids=MERGES)
def test_merged_modules_print_what_they_printed_apart(tmp_path, files):
    names = {x: x.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for x in files}
    packages = {name for path, name in names.items() if path.endswith("__init__.py")}
    tree = merged({names[path]: ast.parse(text) for path, text in files.items()}, packages)
    write(tmp_path / "apart", files)
    write(tmp_path / "merged", {MAIN: ast.unparse(ast.fix_missing_locations(tree))})
    apart, together = (
        subprocess.check_output([sys.executable, "-SB", tmp_path / x / MAIN])
        for x in ("apart", "merged")
    )
    assert together == apart != b""


def test_what_never_ran_on_either_side_is_left_out(tmp_path):
    files = {
        MAIN: "import kept, tools\nkept.check(tools.three())\ntools.afterwards()",
        "tools.py": "def three(): return 3\ndef afterwards(): print('late')\ndef idle(): 'a'.idle",
        "unused.py": "print('unused')",
    }
    problem = Problem(tmp_path, files)
    merge_modules(problem)
    assert [x in problem.result() for x in ("late", "idle", "unused")] == [True, False, False]
    assert problem.credited == []


TRAINER = """
import dataclasses, kept
@dataclasses.dataclass
class State:
    steps: int
    def advanced(self):
        return State(self.steps + 2)
class Trainer:
    def __init__(self):
        self.offset = sum(range(5))
    def train(self):
        self.step(State(1))
    def step(self, state):
        def rule(state):
            return state.advanced().steps + self.offset
        kept.check_result(rule, state)
"""


def test_the_function_that_fails_is_carved_out_of_a_library(tmp_path):
    main = "import trainer\ntrainer.Trainer().train()"
    problem = Problem(tmp_path, {MAIN: main}, {"trainer.py": TRAINER})
    remove_dependencies(problem, lambda: None)
    assert "return State(3).steps + 10" in problem.result()
    assert "Trainer" not in problem.result()
    assert problem.credited == ["trainer"]


def test_a_librarys_result_becomes_a_literal(tmp_path):
    main = """
        import kept
        from settings import Settings
        settings = Settings()
        with settings:
            kept.check(settings.sizes()["width"] + 2)
        print(settings.sizes())
    """
    library = """
        import contextlib
        class Settings(contextlib.nullcontext):
            def sizes(self):
                return {"width": 5}
    """
    problem = Problem(tmp_path, {MAIN: main}, {"settings.py": library})
    remove_dependencies(problem, lambda: None)
    assert 'kept.check({"width": 5}["width"] + 2)' in problem.result()
    assert problem.credited == []


@pytest.mark.parametrize("has_good_side", [True, False])
def test_code_that_computes_a_wrong_number_is_copied_and_not_its_result(tmp_path, has_good_side):
    libraries = {
        "outer/__init__.py": "from .sums import total\nfrom .plots import plot",
        "outer/sums.py": "import inner\ndef total(xs): return sum(inner.twice(x) for x in xs)",
        "outer/plots.py": "def plot():\n import missing",
        "inner.py": "import kept\ndef twice(x): return kept.double(x)",
    }
    main = "import outer\nassert outer.total([1, 2]) == 6"
    problem = Problem(tmp_path, {MAIN: main}, libraries, has_good_side)
    remove_dependencies(problem, lambda: None)
    assert "kept.double(x)" in problem.result()
    assert "plot" not in problem.result()
    assert problem.credited == ["outer", "inner"]


def test_a_named_tuple_loses_the_fields_that_do_not_matter(tmp_path):
    main = """
        import collections, kept
        State = collections.namedtuple("State", "mass steps size")
        kept.check(sum(State(2, 3, 4)) + sum(State(6, 8, 10)))
    """
    problem = Problem(tmp_path, {MAIN: main})
    remove_dependencies(problem, lambda: None)
    assert problem.result().endswith("\nkept.check(sum((3,)) + sum((8,)))\n")
    assert "State" not in problem.result()


SIMULATOR = """
import dataclasses, jax
@jax.tree_util.register_pytree_node_class
@dataclasses.dataclass
class State:
    position: object
    key: object
    def tree_flatten(self):
        return (self.position, self.key), None
    @classmethod
    def tree_unflatten(cls, _, leaves):
        return cls(*leaves)
class Body:
    drag = 0.9
    def step(self, state, _):
        @jax.custom_jvp
        def move(state):
            return State(state.position * self.drag, state.key)
        @move.defjvp
        def rule(primals, tangents):
            return move(*primals), State(tangents[0].position, primals[0].key)
        return move(state), None
def distance(start):
    return jax.lax.scan(Body().step, State(start, jax.random.key(0)), None, 3)[0].position.sum()
"""


@pytest.mark.heavy
@pytest.mark.registry
def test_a_carved_function_is_called_under_the_transformation_that_it_needs(tmp_path):
    class OnJax(Problem):
        kept_packages = frozenset({"jax", "jaxlib", "numpy", "scipy", "ml_dtypes", "opt_einsum"})

        def python(self, side):
            jax = "jax==0.4.33" if side == "good" else "jax==0.4.34"
            return [find_uv_bin(), "run", "-q", "--no-project", "--with", jax, "python"]

    main = """
        import jax, simulator
        jax.config.update("jax_enable_x64", True)
        jax.jit(jax.grad(simulator.distance))(jax.numpy.ones(3))
    """
    problem = OnJax(tmp_path, {MAIN: main}, {"simulator.py": SIMULATOR})
    remove_dependencies(problem, lambda: None)
    words = ("jax.vjp", "jax_enable_x64", "jax.jit", "Body")
    assert [x in problem.result() for x in words] == [True, True, False, False]
