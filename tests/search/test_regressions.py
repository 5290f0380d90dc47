"""`run --baseline FILE --blame`, on an index that gains releases between two runs."""

import pytest

import repromatrix
from repromatrix.commands.shared.baseline import load_baseline
from repromatrix.report.merge import merge_runs
from repromatrix.results import Result, Run

pytestmark = pytest.mark.usefixtures("index")
TODAY = {"backend": "venv", "as_of": "today"}
LAST_YEAR = {"backend": "venv", "as_of": "2018-01-15"}


def causes(run):
    return [
        ([(x.package, x.last_good, x.first_bad) for x in cause.culprits], len(cause.places))
        for cause in run.blamed
    ]


def blame(**options):
    return repromatrix.run(baseline=repromatrix.run(**LAST_YEAR), blame=True, **TODAY, **options)


def test_one_cause_of_several_regressions_is_named_once(user, index, monkeypatch):
    index.add_history("lib", ["", "", "raise KeyError('<b>')", "raise KeyError('<b>')"])
    index.add_history("idle", [""] * 3)
    user.study("import lib", {"env:MODE": ["a", "b", "c"]}, requires=["lib", "idle"])
    repromatrix.run(out="old", **LAST_YEAR)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(user.folder / "summary.md"))
    words = ("--backend=venv", "--as-of=today", "--baseline=old/results.json", "--blame")
    done = user.cli("run", *words, code=1)
    assert done.stderr.count("The culprit is lib 2.0 → 3.0") == 1
    assert done.stderr.count("the baseline's packages: pass") == 3

    run = repromatrix.load_run("reports")
    assert causes(run) == [([("lib", "2.0", "3.0")], 3)]
    assert (run.blamed[0].repro, run.blamed[0].cell["env:MODE"]) == ("r", "a")
    issue = (user.folder / "reports/regressions.md").read_text()
    assert "### lib 3.0" in issue
    assert "**Pin:** lib&lt;3.0" in issue
    assert issue in (user.folder / "summary.md").read_text()

    repromatrix.run(out="reports", **TODAY)
    assert not (user.folder / "reports/regressions.md").exists()


def test_one_package_that_broke_twice_is_two_causes_and_shards_merge(user, index):
    index.add_history("lib", [""] * 4)
    code = "import lib, os; assert lib.VERSION < os.environ['LIMIT']"
    user.study(code, {"env:LIMIT": ["2", "4", "4.0", "9"]}, requires=["lib"])
    expected = [([("lib", "1.0", "2.0")], 1), ([("lib", "3.0", "4.0")], 2)]
    assert causes(blame()) == expected
    assert causes(merge_runs([blame(shard=f"{n}/2") for n in (1, 2)]).run) == expected


def test_a_cause_that_another_hides_is_found_too(user, index):
    index.add_history("first", ["", "1 / 0"])
    index.add_history("second", ["", "", "{}['x']"])
    user.study("import first, second", requires=["first", "second"])
    assert causes(blame()) == [([("first", "1.0", "2.0")], 1), ([("second", "2.0", "3.0")], 1)]


def test_a_test_that_broke_is_blamed_in_a_suite_that_already_failed(user, index):
    index.add_history("lib", [""] * 3)
    user.write(
        "test_it.py",
        """
        import unittest, lib
        class It(unittest.TestCase):
            def test_always(self): self.fail("old")
            def test_new(self): self.assertLess(lib.VERSION, "3")
        """,
    )
    user.study(command=["python", "-m", "unittest", "test_it"], requires=["lib"])
    run = blame()
    assert causes(run) == [([("lib", "2.0", "3.0")], 1)]
    assert "test_new" in run.blamed[0].summary


def test_a_cell_that_follows_latest_is_blamed(user, index):
    index.add("lib", "1.0")
    user.study("import lib", {"lib": ["latest"]})
    old = repromatrix.run(backend="venv")
    for version, code in (("2.0", ""), ("3.0", "1 / 0"), ("4.0", "1 / 0")):
        index.add("lib", version, code=code)
    run = repromatrix.run(backend="venv", refresh=True, baseline=old, blame=True)
    assert causes(run) == [([("lib", "2.0", "3.0")], 1)]


@pytest.mark.parametrize(
    ("releases", "code", "requires", "why"),
    [
        (2, "1 / 0", ["lib"], "fails with the baseline's packages too"),
        (1, "1 / 0", ["lib"], "No package has changed"),
        (1, "", ["lib>5"], "cannot be installed"),
    ],
)
def test_no_package_is_blamed_for_an_edit(user, index, releases, code, requires, why):
    index.add_history("lib", [""] * releases)
    user.study("", requires=["lib"])
    old = repromatrix.run(**LAST_YEAR)
    user.study(code, requires=requires)
    (cause,) = repromatrix.run(baseline=old, blame=True, **TODAY).blamed
    assert cause.culprits == []
    assert why in cause.summary


def test_blame_is_refused_before_anything_runs(user):
    user.study("")
    assert "Add --baseline" in user.cli("run", "--blame", code=2).stderr
    old = repromatrix.run(backend="venv")
    user.write("reports/regressions.md", "mine")
    with pytest.raises(repromatrix.InputError, match=r"regressions\.md: would be replaced"):
        repromatrix.run(baseline=old, blame=True, out="reports", backend="venv")
    repromatrix.run(out="reports", backend="venv")
    assert (user.folder / "reports/regressions.md").read_text() == "mine"


def test_the_reports_of_a_project_are_none_of_its_files(user, index):
    index.add_history("lib", ["", "1 / 0"])
    code = "import os; print('metric: n=1'); list(os.walk('.')); import lib"
    index.add("axis", "1.0", "2017-01-01")
    index.add("axis", "2.0", "2017-01-01")
    user.study(code, {"axis": ["1.0", "2.0"]}, requires=["lib"])
    blame(out="reports")
    assert {"regressions.md", "numbers.svg"} <= {x.name for x in user.folder.glob("reports/*")}
    assert all(result.cached for result in repromatrix.run(out="reports", **TODAY).results)


def test_a_stopped_search_accounts_for_every_regression(user, index):
    index.add_history("lib", ["", "", "1 / 0"])
    user.study("import lib", {"env:MODE": ["a", "b", "c"]}, requires=["lib"])
    stopped, waiting = blame(max_attempts=1).blamed
    assert "The budget of 1 attempt is spent" in stopped.summary
    assert [each.cell["env:MODE"] for each in waiting.places] == ["b", "c"]


def test_an_ignored_test_that_the_baseline_lacks_is_named():
    result = Result(repro="r", cell={}, outcome="pass", tests={"t.py::test_a[1]": "passed"})
    said = []
    patterns = ["t.py::test_a[1]", "*test_a*", "test_a", "gone"]
    assert load_baseline(Run(results=[result]), patterns, said.append).results[0].tests == {}
    assert said == [
        "--ignore-test test_a: no test of the baseline matches. "
        "Give its whole id, as in 't.py::test_a[1]', or use *.",
        "--ignore-test gone: no test of the baseline matches.",
    ]
