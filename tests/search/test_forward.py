"""The way forward: who raised, the upgrades that cure a failure, and the pointer to `port`."""

import shlex

import pytest

import repromatrix
from repromatrix.diagnosis.origin import origin_of, variable_that_shows_frames
from repromatrix.results import Failure
from repromatrix.search.core.algorithms import Status, first_good
from repromatrix.search.core.budget import Budget
from rigs.index import buildable_files
from rigs.memory import World
from rigs.user_folder import PYTHON

USES_OLD = "import lib; lib.old()"


def upgrades(answer):
    return [(each.package, each.version) for each in answer.forward]


@pytest.mark.parametrize(
    ("releases", "first", "most_tries"),
    [
        (".", 0, 1),
        ("x" * 60, None, 6),
        ("x" * 20 + "." * 40, 20, 9),
        ("x" * 20 + ".." + "y" * 38, 20, 10),
        ("xxx.yy" + "." * 9, 3, 6),
        ("x" * 9 + "yy" + "." + "z" * 30, 11, 12),
    ],
)
def test_the_first_cure_is_found_though_later_releases_fail(releases, first, most_tries):
    tried = []

    def how(at):
        tried.append(at)
        return Status.GOOD if releases[at] == "." else releases[at]

    starts = [at for at in (0, 2, 6, 14, 30, len(releases) - 1) if at < len(releases)]
    assert first_good(starts, "x", how) == first
    assert len(set(tried)) == len(tried) <= most_tries


def mended_in_9(versions, _):
    return "KeyError" if 4 <= versions["lib"] < 9 else "OSError" if versions["lib"] > 10 else None


def test_the_culprits_own_fix_is_a_check_and_comes_before_the_pin():
    world = World({"lib": 30}, mended_in_9)
    answer = world.bisect("1", "5")
    assert upgrades(answer) == [("lib", "9")]
    assert answer.summary.endswith("Upgrading lib to 9 cures it.")
    assert {x.version for x in answer.probes} <= set("12345")
    assert "bad + lib 9" in [x.version for x in answer.confirmations]
    for text in (answer.as_text(), answer.as_markdown()):
        assert text.index("lib==9") < text.index("Pin:")
    made = len(world.attempts)
    assert (upgrades(world.bisect("1", "5")), len(world.attempts)) == ([("lib", "9")], made)


def test_a_budget_that_ends_among_the_upgrades_keeps_the_boundary():
    whole = World({"lib": 30}, mended_in_9)
    whole.bisect("1", "5")
    budget = Budget(len(whole.attempts) - 1)
    answer = World({"lib": 30}, mended_in_9).bisect("1", "5", budget=budget)
    assert (answer.first_bad, answer.pin, answer.forward) == ("4", "lib<4", [])
    assert (answer.stopped_by, answer.exit_code) == ("budget", 0)
    assert "Not every upgrade" in answer.summary


def test_a_release_that_passes_by_chance_is_no_cure():
    def program(versions, seed):
        return None if versions["lib"] < 3 or (versions["lib"], seed) == (5, 0) else "KeyError"

    answer = World({"lib": 5}, program).bisect("1", "4")
    assert (answer.first_bad, answer.forward) == ("3", [])
    assert any("flaky" in note for note in answer.notes)


def test_a_flaky_failure_gets_no_upgrade():
    world = World({"lib": 9}, lambda x, seed: "KeyError" if x["lib"] == 3 and seed % 4 else None)
    answer = world.bisect("1", "3", flaky=True)
    assert (answer.first_bad, answer.forward) == ("3", [])
    assert max(x["lib"] for x in world.attempts) == 3


@pytest.fixture
def lib(index):
    index.add_history("lib", ["def old(): pass", "def new(): pass"])


def test_a_pinned_library_is_upgraded_with_what_it_needs_and_never_by_going_back(user, index, lib):
    index.add_history("helper", ["", ""])
    releases = [
        (USES_OLD, ["lib", "helper"]),
        (USES_OLD, ["lib<2"]),
        ("import lib; lib.new()", ["lib", "helper>=2"]),
        ("1 / 0", ["lib"]),
    ]
    for number, (code, requires) in enumerate(releases, 1):
        files = {"inner/__init__.py": code}
        index.add("mid", f"{number}.0", f"{2016 + number}-01-01", requires=requires, also=files)
    user.study("import inner", requires=["mid==1.0", "helper==1.0"])
    answer = repromatrix.bisect(package="lib", good="1.0", bad="2.0", backend="venv")
    assert (answer.raised_in, upgrades(answer), answer.port) == ("mid", [("mid", "3.0")], None)
    assert "mid 3.0 brings helper 2.0" in answer.notes
    repromatrix.run(backend="venv", out="reports")
    for name in ("compatibility.md", "index.html"):
        assert "Upgrading mid to 3.0 cures it." in (user.folder / "reports" / name).read_text()


def test_blame_upgrades_a_library_that_left_no_frame(user, index, lib):
    index.add_history("idle", ["", ""])
    index.add("mid", "1.0", code="import lib; OK = hasattr(lib, 'old')", requires=["lib"])
    index.add("mid", "2.0", code="OK = True", requires=["lib"])
    user.study("import mid; assert mid.OK", requires=["mid==1.0", "idle==1.0"])
    answer = repromatrix.blame(good="lib=1.0", bad="lib=2.0", backend="venv")
    assert (answer.raised_in, upgrades(answer), answer.port) == (None, [("mid", "2.0")], None)
    assert [x.version for x in answer.confirmations] == ["bad + mid 2.0"]


def test_a_library_that_holds_the_mended_one_back_is_the_upgrade(user, index, lib):
    for version, code in (("1.0", USES_OLD), ("2.0", "")):
        index.add("mid", version, "2018-01-01", code=code)
        index.add("top", version, "2018-01-01", requires=[f"mid=={version}"])
    user.study("import mid", requires=["top==1.0"])
    answer = repromatrix.blame(good="lib=1.0", bad="lib=2.0", backend="venv")
    assert (answer.raised_in, upgrades(answer)) == ("mid", [("top", "2.0")])


def test_a_projects_own_bound_gives_way_to_the_upgrade(user, index, lib):
    index.add(
        "mid", "1.0", "2018-01-01", code="import lib; OK = hasattr(lib, 'old')", requires=["lib"]
    )
    index.add("mid", "2.0", code="OK = True", requires=["lib"])
    for name, text in buildable_files("mine", "1", requires=["lib", "mid<2"]).items():
        user.write(f"repo/{name}", text)
    user.study("import mid; assert mid.OK", project="repo")
    answer = repromatrix.blame(good="lib=1.0", bad="lib=2.0", backend="venv")
    assert upgrades(answer) == [("mid", "2.0")]
    assert "your project's bound on mid excludes 2.0, so raise it" in answer.notes


@pytest.mark.heavy
def test_a_release_with_which_a_failing_test_no_longer_runs_is_no_cure(user, index, lib):
    checks = ("def a(): lib.old()\nb = a", "def a(): pass", "def a(): pass\nb = a")
    for number, code in enumerate(checks, 1):
        index.add("mid", f"{number}.0", "2018-01-01", code=f"import lib\n{code}", requires=["lib"])
    suite = """
        import unittest, mid
        class Test(unittest.TestCase):
            def test_a(self):
                mid.a()
            @unittest.skipUnless(hasattr(mid, "b"), "gone")
            def test_b(self):
                mid.b()
        unittest.main()
    """
    user.study(suite, requires=["mid==1.0"])
    answer = repromatrix.blame(good="lib=1.0", bad="lib=2.0", backend="venv")
    assert upgrades(answer) == [("mid", "3.0")]


def test_a_regression_offers_the_upgrade_before_the_pin(user, index, lib):
    index.add("mid", "1.0", "2018-01-01", code=USES_OLD, requires=["lib"])
    index.add("mid", "2.0", requires=["lib"])
    user.study("import mid", requires=["mid==1.0"])
    old = repromatrix.run(backend="venv", as_of="2018-01-15")
    run = repromatrix.run(backend="venv", as_of="today", baseline=old, blame=True, out="reports")
    (cause,) = run.blamed
    assert (cause.raised_in, upgrades(cause)) == ("mid", [("mid", "2.0")])
    issue = (user.folder / "reports/regressions.md").read_text()
    assert issue.index("**Upgrade:** mid==2.0") < issue.index("**Pin:**")


def test_your_own_use_of_a_removed_name_points_to_port(user, lib):
    user.write("my dir/r.py", USES_OLD)
    answer = repromatrix.bisect("my dir/r.py", package="lib", good="1.0", backend="venv")
    assert (answer.raised_in, answer.forward) == (None, [])
    assert shlex.split(answer.port) == [
        *("repromatrix", "port", "my dir", "--python", PYTHON, "--with", "lib==1.0"),
        *("--to", "lib=2.0", "--", "python", "r.py"),
    ]


def traceback(error, *frames):
    lines = [f'  File "{path}", line 1, in f\n    {source}' for path, source in frames]
    return "\n".join(["Traceback (most recent call last):", *lines, error, ""])


MINE, SITE = ("/w/r.py", "go()"), "/v/lib/python3.11/site-packages"


@pytest.mark.parametrize(
    ("error", "frames", "module"),
    [
        ("KeyError: 1", [(f"{SITE}/a/b.py", "x[1]"), ("/v/lib/python3.11/os.py", "y")], "a.b"),
        ("KeyError: 1", [(f"{SITE}/a/b.py", "callback()"), MINE], None),
        ("AssertionError: no", [(f"{SITE}/numpy/testing/_private/utils.py", "raise e")], None),
        (
            "AttributeError: module 'numpy' has no attribute 'float'",
            [(f"{SITE}/a/b.py", "np.float"), (f"{SITE}/numpy/__init__.py", "raise e")],
            "a.b",
        ),
    ],
)
def test_whose_code_raised(error, frames, module):
    kind, message = error.split(": ")
    log = traceback(error, MINE, *frames)
    assert origin_of(Failure(type=kind, message=message), log).module == module


def test_among_a_suites_failures_the_one_that_was_sought_is_read():
    log = traceback("KeyError: first", MINE, (f"{SITE}/a.py", "x"))
    log += traceback("OSError: second", MINE, (f"{SITE}/b.py", "y"))
    origin = origin_of(Failure(type="KeyError", message="first", test="t"), log)
    assert (origin.module, origin.passed_through) == ("a", ("a",))


def test_jax_says_how_to_see_the_frames_that_it_cut():
    log = (
        "For simplicity, JAX has removed its internal frames from the traceback of the following "
        "exception. Set JAX_TRACEBACK_FILTERING=off to include these."
    )
    assert variable_that_shows_frames(log) == ("JAX_TRACEBACK_FILTERING", "off")
