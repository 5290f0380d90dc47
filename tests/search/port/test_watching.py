"""What a watched run shows of the uses in it."""

import json
from datetime import date
from pathlib import Path

import pytest

from repromatrix.search.port.code.program import Code
from repromatrix.search.port.model import Rule
from repromatrix.search.port.watching import UseWatcher
from rigs.index import buildable_files
from rigs.porting import runs_of
from rigs.user_folder import PYTHON

FRAMES = """
class Frame:
    def append(self, x): pass
class _Hidden(Frame): pass
class Lazy:
    def __getattr__(self, name): return print
def hidden(): return _Hidden()
"""
LIB = "from lib._frames import Frame, Lazy, hidden\ndef old(): pass\nnew = old"


@pytest.fixture
def lib(user, index):
    index.add("lib", "1.0", code=LIB, also={"lib/_frames.py": FRAMES})
    user.write("requirements.txt", "lib")


def receivers(names, member, *command, day=None, python=PYTHON, **flags):
    code = Code(Path.cwd(), names)
    with runs_of(*command, **flags) as runs:
        old = runs.old(day, python)
        assert old.result.outcome == "pass", old.log
        found = UseWatcher(*runs.parts, code).receivers(old, code.members(member))
    return [(use.line, use.name) for use in found]


def test_each_receiver_is_named_from_its_public_class(user, lib):
    program = """
        import collections, lib, multiprocessing, os, subprocess, sys, time
        class Sub(lib.Frame): pass
        class Own(lib.Frame):
            def append(self, x): pass
        def a(x): x.append(1)
        def b(x): x.append(1)
        def c(x): x.append(1)
        def d(x): x.append(1)
        def e(x): x.append(1)
        def f(x): x.append(1)
        def never(x): x.append(1)
        if sys.argv[1:]:
            sys.exit(e(lib.Lazy()))
        subprocess.run([sys.executable, __file__, "child"], check=True)
        os.chdir("/")
        a(Sub()), a(lib.hidden()), b([]), b(collections.deque()), c(Own()), d(Own()), d(Sub())
        child = multiprocessing.get_context("fork").Process(target=f, args=[lib.Frame()])
        child.start(), child.join(), print("ready"), time.sleep(60)
    """
    user.write("train.py", program)
    assert receivers(["train.py"], "append", "python", "train.py", pass_after="ready") == [
        (5, "lib.Frame.append"),
        (6, "builtins.list.append"),
        (6, "collections.deque.append"),
        (7, "builtins.object.append"),
        (8, "builtins.object.append"),
        (8, "lib.Frame.append"),
        (9, "lib.Lazy.append"),
        (10, "lib.Frame.append"),
    ]


def test_edits_are_seen_in_an_installed_project_whose_build_imports_them(user, lib):
    own = (
        "import os\nos.getcwd()\ndef used(): return os.getpid()\ndef unused(): return os.getuid()\n"
    )
    backend = """
import zipfile
exec(open("src/own.py").read())
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(folder + "/own-1-py3-none-any.whl", "w") as wheel:
        wheel.write("src/own.py", "own.py")
        wheel.writestr("own-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: own\\nVersion: 1")
        wheel.writestr("own-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("own-1.dist-info/RECORD", "")
    return "own-1-py3-none-any.whl"
"""
    for name, text in (
        buildable_files("own", "1") | {"backend.py": backend, "src/own.py": own}
    ).items():
        user.write(name, text)
    code = Code(Path.cwd(), ["src/own.py"])
    rules = {x: Rule(x.name, "", new="os.getgid") for x in code.uses if not x.is_import}
    with runs_of("python", "-c", "import own; own.used(); assert 'site-' in own.__file__") as runs:
        executed = UseWatcher(*runs.parts, code).executed(runs.old(), rules, list(rules))
    assert sorted(use.line for use in executed) == [2, 3]


@pytest.mark.heavy
@pytest.mark.registry
def test_pandas_under_pytest_on_the_oldest_python(user):
    user.write("requirements.txt", "pandas==1.1.5\npytest")
    test = """
        import pandas as pd
        def test_it():
            for x in (pd.DataFrame(), pd.Series([1]), pd.Index([1])):
                assert f"{x.append(x)}"
    """
    user.write("test_it.py", test)
    assert receivers(["test_it.py"], "append", "pytest", python="3.7") == [
        (4, "pandas.DataFrame.append"),
        (4, "pandas.Int64Index.append"),
        (4, "pandas.Series.append"),
    ]


@pytest.mark.heavy
@pytest.mark.registry
def test_a_notebook_under_jit(user):
    user.write("requirements.txt", "jax==0.4.13\nipython")
    source = (
        "import jax\ndef f(x): return x.sum()\njax.jit(f)(jax.numpy.ones(2)), f(jax.numpy.ones(2))"
    )
    user.write("a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": source}]}))
    found = receivers(["a.ipynb"], "sum", "a.ipynb", day=date(2023, 7, 1))
    assert [name for _, name in found] == ["jax.Array.sum"]
