"""Each test's outcome and failure, as its runner reports them."""

import json

import pytest

from repromatrix.report.suites import suite_of

EVERY_KIND = """
import unittest, pytest

@pytest.fixture
def before(): raise KeyError("in setup")

@pytest.fixture
def after():
    yield
    raise LookupError("in teardown")

def test_passes(): pass
@pytest.mark.parametrize("n", range(3))
def test_fails(n): raise ValueError("the bug")
def test_setup(before): pass
def test_teardown(after): pass
def test_both(after): raise ValueError("the bug")
def test_skips(): pytest.skip("no tool")
@pytest.mark.xfail
def test_xfails(): assert False
@pytest.mark.xfail
def test_xpasses(): pass
@pytest.mark.xfail(strict=True, reason="known")
def test_strict(): pass

def test_subtest_skips(subtests):
    with subtests.test(): pytest.skip()

class Case(unittest.TestCase):
    def test_subtests(self):
        for n in range(3):
            with self.subTest(n=n): self.assertNotEqual(n, 1)
"""


def short(test):
    return test.rpartition("::")[2]


def states(result):
    (column,) = suite_of([result]).columns
    return {short(test): state for test, state in column.states.items()}


def failures(result):
    return {(x.when, x.type, x.message): sorted(map(short, x.tests)) for x in result.test_failures}


@pytest.mark.registry
@pytest.mark.parametrize("workers", ["0", "2"])
def test_every_kind_of_outcome_comes_out_as_pytest_reports_it(user, workers):
    user.write("test_it.py", EVERY_KIND)
    user.write("test_broken.py", "import missing")
    user.write("test_optional.py", "import pytest; pytest.importorskip('missing')")
    command = ["pytest", "--continue-on-collection-errors", "-n", workers]
    user.study(command=command, requires=["pytest>=9", "pytest-xdist"])
    result = user.one()
    cases = [f"test_fails[{n}]" for n in range(3)]
    assert states(result) == {
        **dict.fromkeys(["test_passes", "test_subtest_skips"], "passed"),
        **dict.fromkeys([*cases, "test_both", "test_strict", "test_subtests"], "failed"),
        **dict.fromkeys(["test_broken.py", "test_setup", "test_teardown"], "error"),
        **dict.fromkeys(["test_optional.py", "test_skips"], "skipped"),
        "test_xfails": "xfailed",
        "test_xpasses": "xpassed",
    }
    assert failures(result) == {
        ("collection", "ModuleNotFoundError", "No module named 'missing'"): ["test_broken.py"],
        ("setup", "KeyError", "'in setup'"): ["test_setup"],
        ("call", "ValueError", "the bug"): ["test_both", *cases],
        ("call", "Failed", "[XPASS(strict)] known"): ["test_strict"],
        ("call", "AssertionError", "1 == 1"): ["test_subtests"],
        ("teardown", "LookupError", "in teardown"): ["test_both", "test_teardown"],
    }
    assert result.skips["test_it.py::test_skips"] == "no tool"
    assert user.one().test_failures == result.test_failures


@pytest.mark.registry
@pytest.mark.parametrize(
    ("code", "flags", "outcome", "state", "kind"),
    [
        ("assert False", ["-x"], "fail", "failed", "AssertionError"),
        ("os.abort()", [], "fail", "failed", "SIGABRT"),
        ("os._exit(3)", [], "fail", "failed", "ExitStatus"),
        ("pytest.exit('enough')", [], "fail", "not run", None),
        ("time.sleep(60)", [], "timeout", "not run", None),
    ],
)
def test_a_suite_that_ends_early_keeps_what_ran_and_claims_no_more(
    user, code, flags, outcome, state, kind
):
    tests = f"def test_a(): pass\ndef test_b(): {code}\ndef test_c(): pass"
    user.write("test_it.py", f"import os, time, pytest\n{tests}")
    user.study(command=["pytest", *flags], timeout=4 if outcome == "timeout" else 60)
    result = user.one()
    assert result.outcome == outcome
    assert states(result) == {"test_a": "passed", "test_b": state, "test_c": "not run"}
    assert [failure.type for failure in result.test_failures] == ([kind] if kind else [])
    assert ("it ended during test_it.py::test_b" in result.notes) == (outcome == "timeout")


@pytest.mark.registry
def test_a_suite_that_a_test_starts_is_not_among_the_results(user):
    user.write("inner.py", "def test_inner(): assert False")
    user.write(
        "test_it.py",
        """
        import subprocess, sys
        def test_outer(): assert subprocess.call([sys.executable, "-m", "pytest", "inner.py"]) == 0
        """,
    )
    user.study(command="pytest")
    assert states(user.one()) == {"test_outer": "failed"}


def test_unittest_reports_imports_fixtures_and_subtests(user, index):
    user.write("test_broken.py", "import missing")
    user.write(
        "test_it.py",
        """
        import unittest
        class A(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise KeyError("no fixture")
            def test_never(self): pass
        class B(unittest.TestCase):
            def test_passes(self):
                with self.subTest(): pass
            def test_subtests(self):
                for n in range(3):
                    with self.subTest(n=n): self.assertNotEqual(n, 1)
            @unittest.expectedFailure
            def test_surprise(self): pass
        """,
    )
    user.study(command="python -m unittest")
    result = user.one()
    broken = "unittest.loader._FailedTest.test_broken"
    assert failures(result) == {
        ("collection", "ModuleNotFoundError", "No module named 'missing'"): [broken],
        ("setup", "KeyError", "'no fixture'"): ["setUpClass (test_it.A)"],
        ("call", "AssertionError", "1 == 1"): ["test_it.B.test_subtests"],
        ("call", "Failed", "unexpected success"): ["test_it.B.test_surprise"],
    }
    assert [x for x, state in states(result).items() if state == "passed"] == [
        "test_it.B.test_passes"
    ]


def test_a_test_that_fails_in_only_some_repeats_is_flaky(user, index):
    user.write("state/keep", "")
    code = """
        import os, unittest
        class A(unittest.TestCase):
            def test_always(self): self.fail("always")
            def test_later(self):
                first = not os.path.exists("state/seen")
                open("state/seen", "w").close()
                self.assertTrue(first, "again")
        unittest.main()
        """
    user.study(code, repeat=2, mounts=["state:state:rw"])
    result = user.one(jobs=1)
    assert states(result) == {"__main__.A.test_always": "failed", "__main__.A.test_later": "flaky"}
    assert [x.message for x in result.test_failures] == ["always", "False is not true : again"]


def test_many_failures_keep_one_message_and_no_secret(user, index, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "hunter2-hunter2-hunter2")
    code = """
        import os, unittest
        class A(unittest.TestCase): pass
        def fails(self): raise ValueError(("wordy " + os.environ["SERVICE_TOKEN"] + " ") * 100)
        for n in range(500): setattr(A, f"test_{n}", fails)
        unittest.main()
        """
    user.study(code, pass_env=["SERVICE_TOKEN"])
    user.cli("run", "--backend", "venv")
    text = (user.folder / "reports/results.json").read_text()
    ((failure,),) = (each["test_failures"] for each in json.loads(text)["results"])
    assert len(failure["tests"]) == 500
    assert failure["message"].startswith("wordy *** wordy")
    assert len(text) < 100_000
    for name in ("results.json", "junit.xml", "compatibility.md"):
        assert "hunter" not in (user.folder / "reports" / name).read_text()


@pytest.mark.registry
def test_a_suite_that_stops_early_with_status_0_does_not_pass_and_ids_hold_no_path(user):
    user.write(
        "test_it.py",
        """
        import pytest
        @pytest.mark.parametrize("path", [__file__])
        def test_a(path): pass
        def test_b(): pytest.exit("enough", returncode=0)
        def test_c(): assert False
        """,
    )
    user.study(command=["pytest"], requires=["pytest==8.3.5"])
    result = user.one()
    assert (result.outcome, result.error.type) == ("fail", "TestsUnfinished")
    assert result.tests == {"test_it.py::test_a[<attempt>/work/test_it.py]": "passed"}
