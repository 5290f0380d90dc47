"""What is read from a run that has failed."""

from types import SimpleNamespace

from repromatrix.results import Outcome, Result
from repromatrix.search.port.failures import failing_places, with_decorators
from repromatrix.search.revive.tried import Tried


def tried(log="", overlay=(), **fields):
    result = Result(repro="r", cell={}, outcome=Outcome.FAIL, **fields)
    job = SimpleNamespace(overlay=dict(overlay), repro=SimpleNamespace(installs_project=True))
    trial = SimpleNamespace(plan=SimpleNamespace(job=job))
    return Tried(None, trial, None, SimpleNamespace(result=result, log=log))


def test_the_last_place_is_the_innermost_of_the_users_and_is_counted_as_before_the_edits():
    sources = {"a_test.py": b"import app\n", "b_test.py": b"import app\n", "src/app/m.py": b"x\n"}
    inner = 'File "/e/site-packages/app/m.py", line 2\nFile "/e/site-packages/lib/m.py", line 9\n'
    log = f"a_test.py:1: in <module>\n{inner}b_test.py:1: in <module>\n{inner}"
    failed = tried(log, {"src/app/m.py": b"import lib\nx\n"})
    assert failing_places(failed, sources)[-2:] == [("b_test.py", 1), ("src/app/m.py", 1)]


def test_a_definition_stands_for_its_own_decorators():
    sources = {"a.py": b"@other\ndef f(): pass\n\n@jit(\n  x)\ndef g(): pass\n"}
    assert list(with_decorators([("a.py", 6)], sources)) == [("a.py", 6), ("a.py", 4)]


def test_a_case_that_pytest_names_otherwise_is_not_lost():
    old = tried(tests=dict.fromkeys(["t[expected0]", "u[1]", "u[2]"], "passed"))
    new = tried(tests={"t[(1+0j)]": "passed", "u[1]": "passed", "u[2]": "skipped"})
    assert new.tests_lacking(old) == ["u"]
