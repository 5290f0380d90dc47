import json
import sys
import tomllib

import pytest
from packaging.version import Version

import repromatrix
from repromatrix.frameworks.jax import facts
from repromatrix.listener import Listener
from repromatrix.search.floors.declared import Dependency
from rigs.index import buildable_files, wheel_bytes
from rigs.user_folder import PYTHON

OLDER = f"3.{sys.version_info[1] - 1}"


def project(user, code, dependencies, python=PYTHON, more=""):
    files = buildable_files("app", "1.0")
    files["pyproject.toml"] += (
        f'[project]\nname = "app"\nversion = "1.0"\nrequires-python = ">={python}"\n'
        f"dependencies = {json.dumps(dependencies)}\n{more}"
    )
    for name, text in (files | {"check.py": code}).items():
        user.write(name, text)


def floors(target=None, **options):
    return repromatrix.floors(target, command=["python", "check.py"], backend="venv", **options)


def found(answer):
    return {x.package: (x.declared, x.floor, x.exact, x.verdict) for x in answer.floors}


def test_it_finds_a_false_floor_a_high_one_and_a_true_one(user, index):
    for name in ("high", "low", "right"):
        index.add_history(name, [""] * 6)
    # On the day of high 2.0, low is still too old, which must not count against high.
    code = "import high, low, right\n"
    code += "assert low.VERSION >= '4' and high.VERSION >= '2' and right.VERSION >= '3'"
    project(user, code, ["high>=5.0,<9", "low>=1.0", "right>=3"])
    done = user.cli("floors", "--backend=venv", "--", "python", "check.py", code=1)
    assert "low: The declared 1.0 is false. 4.0 passes" in done.stdout
    lines = tomllib.loads(done.stdout.partition("For pyproject.toml:")[2])["dependencies"]
    assert lines == ["high>=2.0,<9", "low>=4.0", "right>=3"]

    answer = floors()
    assert found(answer) == {
        "high": ("5.0", "2.0", True, "too-high"),
        "low": ("1.0", "4.0", True, "false"),
        "right": ("3", "3.0", True, "true"),
    }
    assert answer.hold_together
    assert answer.summary.endswith("false for low. The floors that were found hold together.")
    assert all(probe.cached for probe in answer.probes)

    project(user, code, lines)
    document = user.json("floors", "--backend=venv", "--", "python", "check.py")
    assert [each["verdict"] for each in document["floors"]] == ["true"] * 3


@pytest.mark.parametrize(("declared", "is_fault"), [("1.0", True), ("2.0", False)])
def test_it_names_two_floors_that_fail_together(user, index, declared, is_fault):
    for name in ("a", "idle", "b"):
        index.add_history(name, [""] * 3)
    code = "import a, b; assert (a.VERSION, b.VERSION) != ('1.0', '1.0')"
    project(user, code, [f"a>={declared}", "idle>=1.0", "b>=1.0"])
    answer = floors()
    assert [each.floor for each in answer.floors] == ["1.0"] * 3
    assert (answer.hold_together, answer.fail_together) == (False, [["a", "b"]])
    assert [each.requirement for each in answer.floors] == ["a>=1.0", "idle>=1.0", "b>=2.0"]
    assert "a 1.0 and b 1.0 fail together" in answer.summary
    assert answer.declared_hold is not is_fault


def test_a_release_is_tried_on_the_oldest_python_with_the_packages_of_its_day(user, index):
    index.add("base", "1.0", "2018-01-01")
    index.add("base", "2.0", "2021-01-01")
    old = "import base; assert base.VERSION == '1.0'"
    index.add("lib", "1.0", "2018-02-01", requires=["base"], code="1 / 0")
    index.add("lib", "2.0", "2018-03-01", requires=["base"], code=old)
    index.add("lib", "2.5", "2018-04-01", yanked=True, code="1 / 0")
    index.add("lib", "3.0", "2021-02-01", requires=["base"], python=f">={PYTHON}")
    index.add("lib", "2.7", "2021-01-15")
    project(user, "import lib", ["lib"], python=OLDER)
    (lib,) = floors().floors
    assert (lib.declared, lib.floor, lib.python, lib.verdict) == (None, "2.0", OLDER, "false")
    project(user, "import lib", ["lib>=3"], python=OLDER)
    assert found(floors()) == {"lib": ("3", "2.0", True, "too-high")}


def test_a_floor_that_cannot_be_installed_is_not_called_false(user, index):
    index.add_history("base", ["", "", ""])
    index.add("lib", "1.0", requires=["base>=2"])
    project(user, "import base", ["base>=1", "lib>=1"])
    answer = floors(package="base")
    assert found(answer) == {
        "base": ("1", "2.0", False, "uninstallable"),
        "lib": ("1", None, False, "untested"),
    }
    assert answer.declared_hold
    assert answer.summary == "Found 1 floor. No declared floor fails on its own."
    assert "1.0 cannot be tried" in answer.floors[0].summary
    assert answer.floors[0].requirement == "base>=1"


def test_extras_and_markers(user, index):
    for name in ("lib", "plugin", "tool", "windows"):
        index.add_history(name, ["", ""])
    more = '[project.optional-dependencies]\ntest = ["tool", "app[more]"]\nmore = ["plugin>=1"]\n'
    code = "import tool, plugin; assert plugin.VERSION >= '2'"
    project(user, code, ["lib>=1", "windows>=1; sys_platform == 'win32'"], more=more)
    done = user.cli("floors", ".[test]", "--backend=venv", "--", "python", "check.py", code=1)
    assert tomllib.loads("[project]" + done.stdout.partition("For pyproject.toml:")[2]) == {
        "project": {
            "dependencies": ["lib>=1", "windows>=1; sys_platform == 'win32'"],
            "optional-dependencies": {"more": ["plugin>=2.0"], "test": ["tool"]},
        }
    }


@pytest.mark.parametrize("where", ["setup.py", "the build", "requirements.txt"])
def test_bounds_count_wherever_they_are_declared(user, index, where):
    index.add_history("lib", ["1 / 0", "", ""])
    files = buildable_files("app", "1.0", requires=["lib>=1.0", "absent; extra == 'x'"])
    # The build is believed, and not the part of setup.py that can be read.
    given = '["other"]' if where == "setup.py" else "computed()"
    files["setup.py"] = f"from setuptools import setup\nsetup(install_requires={given})"
    for name, text in ({where: "lib>=1.0"} if where == "requirements.txt" else files).items():
        user.write(name, text)
    user.write("check.py", "import lib")
    assert found(floors(python=PYTHON)) == {"lib": ("1.0", "2.0", True, "false")}


def test_it_starts_from_an_earlier_day_where_the_newest_packages_fail(user, index):
    index.add_history("lib", ["1 / 0", ""])
    index.add("lib", "3.0", "2019-01-01", code="1 / 0")
    project(user, "import lib", ["lib>=2"])
    answer = floors()
    assert found(answer) == {"lib": ("2", "2.0", True, "true")}
    assert answer.as_text().count("today) it fails with ZeroDivisionError") == 1
    assert answer.notes[0].startswith("the search starts from Python")
    assert (answer.declared_hold, answer.exit_code) == (False, 1)
    assert [(x.package, x.last_good, x.first_bad) for x in answer.culprits] == [
        ("lib", "2.0", "3.0")
    ]
    assert "The culprit is lib 2.0 → 3.0." in answer.summary
    assert answer.floors[0].requirement == "lib<3.0,>=2"


def test_a_release_that_only_a_later_python_gets_is_tried_too(user, index):
    index.add("lib", "1.0", "2018-01-01")
    index.add("lib", "2.0", "2019-01-01", code="1 / 0", python=f">={PYTHON}")
    project(user, "import lib", ["lib>=1"], python=OLDER)
    answer = floors()
    assert (answer.exit_code, answer.floors[0].requirement) == (1, "lib<2.0,>=1")


def listing(user, code, *lines):
    """A project that needs no build."""
    user.write("requirements.txt", "\n".join(lines))
    user.write("check.py", code)


def tried(answer):
    return {probe.version.partition(" (")[0] for probe in answer.probes} - {"as declared"}


class Transcript(Listener):
    def __init__(self, interrupt_at=None):
        self.lines, self._interrupt_at = [], interrupt_at

    def say(self, message):
        self.lines.append(message)
        if self._interrupt_at and self._interrupt_at in message:
            raise KeyboardInterrupt


@pytest.mark.parametrize(("declared", "verdict"), [("5.0", "too-high"), ("1.0", "false")])
def test_no_bound_is_lowered_or_upheld_over_a_broken_release(user, index, declared, verdict):
    index.add_history("lib", ["", "", "1 / 0", "", ""])
    listing(user, "import lib", f"lib>={declared}")
    (lib,) = floors(python=PYTHON).floors
    assert (lib.verdict, lib.requirement, lib.last_failing) == (verdict, "lib>=4.0", "3.0")


def test_a_long_history_is_claimed_only_as_far_as_it_was_run(user, index):
    index.add_history("lib", ["1 / 0"] * 3 + [""] * 4)

    def search(declared):
        listing(user, "import lib", f"lib>={declared}")
        (lib,) = floors(python=PYTHON, max_releases=1).floors
        return lib.verdict, lib.requirement, lib.exact, lib.unproven

    assert search("7.0") == ("too-high", "lib>=6.0", False, [])
    assert search("5.0") == ("unproven", "lib>=5.0", False, ["6.0"])
    assert search("1.0") == ("false", "lib>=4.0", True, ["6.0", "5.0"])


SKIPPING = """
import unittest, lib
class Tests(unittest.TestCase):
    def test_old(self): pass
    @unittest.skipIf(lib.VERSION == '2.0', 'too old')
    def test_new(self): pass
if lib.VERSION == '1.0': del Tests.test_new
setattr(Tests, 'test_' + lib.VERSION[0], lambda self: None)
unittest.main()
"""


@pytest.mark.parametrize(("declared", "verdict"), [("3.0", "true"), ("1.0", "unproven")])
def test_a_run_on_fewer_tests_is_no_pass(user, index, declared, verdict):
    index.add_history("lib", [""] * 4)
    listing(user, SKIPPING, f"lib>={declared}")
    answer = floors(python=PYTHON)
    (lib,) = answer.floors
    assert (lib.floor, lib.verdict, lib.requirement) == ("3.0", verdict, f"lib>={declared}")
    assert "2.0 skips or lacks" in lib.summary
    assert answer.declared_hold


def test_a_bound_that_an_extra_raises_is_not_judged_below_that(user, index):
    index.add_history("lib", ["1 / 0", "1 / 0", ""])
    more = '[project.optional-dependencies]\nfast = ["lib>=3.0"]\n'
    project(user, "import lib", ["lib>=1.0"], more=more)
    answer = floors(".[fast]")
    assert [(x.extra, x.verdict, x.requirement) for x in answer.floors] == [
        (None, "untested", "lib>=1.0"),
        ("fast", "true", "lib>=3.0"),
    ]
    assert (answer.declared_hold, tried(answer)) == (True, {"lib 2.0"})


@pytest.mark.parametrize("is_source", [False, True])
def test_it_goes_no_further_down_than_a_release_that_users_cannot_install(user, index, is_source):
    index.add("lib", "1.0", "2018-01-01")
    if is_source:
        index.add_source("lib", "2.0", "2018-02-01")
    else:
        index.add("lib", "2.0", "2018-02-01", requires=["absent"])
    index.add("lib", "3.0", "2018-03-01")
    listing(user, "import lib", "lib>=3.0")
    answer = floors(python=PYTHON)
    assert found(answer) == {"lib": ("3.0", "3.0", False, "true")}
    assert tried(answer) == (set() if is_source else {"lib 2.0"})


def test_below_a_bound_no_day_is_tried_that_is_older_than_one_that_failed(user, index):
    index.add_history("lib", [""] * 3)
    index.add_history("tool", ["1 / 0", "1 / 0", ""])
    listing(user, "import lib, tool", "lib>=3.0", "tool")
    answer = floors(python=PYTHON, package="lib")
    assert answer.floors[0].floor == "1.0"
    assert [probe.outcome for probe in answer.probes] == ["pass", "fail", "pass", "pass"]


def test_releases_that_fail_together_above_the_floors_refute_the_declarations(user, index):
    for name in "ab":
        index.add_history(name, [""] * 3)
    listing(user, "import a, b; assert not a.VERSION == b.VERSION == '2.0'", "a>=1", "b>=1")
    answer = floors(python=PYTHON)
    assert not answer.declared_hold
    assert "a 2.0 and b 2.0 fail together" in answer.summary


def test_thirty_dependencies_share_their_runs(user, index):
    names = [f"package{number}" for number in range(30)]
    for name in names:
        index.add_history(name, [""] * 3)
    listing(user, f"import {', '.join(names)}", *(f"{name}>=2.0" for name in names))
    transcript = Transcript()
    answer = floors(python=PYTHON, listener=transcript)
    assert {each.floor for each in answer.floors} == {"1.0"}
    assert len(answer.probes) == 3
    assert max(len(x) for x in transcript.lines if "(Python" in x) <= 80


def test_a_search_that_is_cut_short_gives_the_floors_that_it_finished(user, index):
    index.add_history("short", ["", ""])
    index.add_history("long", ["1 / 0", "", "", ""])
    listing(user, "import short, long", "short>=1.0", "long>=1.0")
    transcript = Transcript()
    answer = floors(python=PYTHON, max_attempts=2, listener=transcript)
    assert [each.verdict for each in answer.floors] == ["true", "untested"]
    assert (answer.stopped_by, answer.answered, answer.exit_code) == ("budget", False, 1)
    assert any(line.startswith("short: The declared 1.0 is right.") for line in transcript.lines)
    with pytest.raises(KeyboardInterrupt):
        floors(python=PYTHON, listener=Transcript(interrupt_at="long 2.0"))


def test_a_command_that_never_passes_has_no_floors(user, index):
    index.add_history("lib", ["", ""])
    project(user, "import absent", ["lib>=1"])
    document = user.json("floors", "--backend=venv", "--", "python", "check.py", code=1)
    assert (document["answered"], document["floors"]) == (False, [])
    assert "No module named 'absent'" in document["summary"]


def test_a_failure_that_does_not_come_again_is_no_false_floor(user, index):
    index.add_history("lib", ["", ""])
    code = "import lib, os; assert lib.VERSION > '2' or os.environ['PYTHONHASHSEED'] != '0'"
    project(user, code, ["lib>=1"])
    answer = floors()
    assert not answer.answered
    assert "flaky" in answer.summary


@pytest.mark.parametrize(
    ("dependencies", "options", "message"),
    [
        (["lib"], {"package": "lob"}, "declares no 'lob'"),
        (["lib"], {"target": ".[tset]"}, "no extra 'tset'"),
        (["lib"], {"max_releases": 0}, "--max-releases: give 1 or more"),
        ([], {}, "declares no dependencies"),
    ],
)
def test_bad_input(user, index, dependencies, options, message):
    index.add("lib", "1")
    project(user, "", dependencies)
    with pytest.raises(repromatrix.InputError, match=message):
        floors(**options)


@pytest.mark.parametrize(
    ("declared", "floor", "lowered"),
    [
        ("a[x]>=1.4,<3,!=2.0", "1.4", "a[x]>=1.1,!=2.0,<3"),
        ("a~=1.4.2", "1.4.2", "a>=1.1,<1.5"),
        ("a==1.*", "1", "a>=1.1,<2"),
        ("a==1.4", "1.4", "a>=1.1,<=1.4"),
        ('a>1.4; os_name == "nt"', "1.4", 'a>=1.1; os_name == "nt"'),
    ],
)
def test_a_new_floor_keeps_the_rest_of_its_line(declared, floor, lowered):
    assert Dependency(declared).floor == Version(floor)
    assert Dependency(declared).with_floor(Version("1.1")).requirement == lowered


def test_a_companion_is_run_only_in_releases_that_its_framework_did_not_bring(user, index):
    for month, version in enumerate(("0.4.33", "0.4.34", "0.4.35", "0.4.36"), 1):
        index.add("jaxlib", version, f"2024-0{month}-01")
        if version != "0.4.34":
            index.add("jax", version, f"2024-0{month}-01", requires=[f"jaxlib<={version}"])
    listing(user, "import jax, jaxlib", "jax>=0.4.33", "jaxlib>=0.4.33")
    answer = floors(python=PYTHON)
    assert found(answer) == dict.fromkeys(("jax", "jaxlib"), ("0.4.33", "0.4.33", True, "true"))
    assert {x for x in tried(answer) if x.startswith("jaxlib")} == {"jaxlib 0.4.34, jax 0.4.35"}


def test_it_says_when_a_declared_floor_passed_only_below_another(user, index):
    index.add_history("low", ["", ""])
    index.add("high", "1.0", "2018-01-01")
    index.add("high", "2.0", "2018-02-01", requires=["low>=2"])
    listing(user, "import high, low", "high>=2", "low>=1")
    answer = floors(python=PYTHON)
    assert [each.requirement for each in answer.floors] == ["high>=1.0", "low>=1"]
    (note,) = answer.notes
    assert note.startswith("the set of the declared floors cannot be tried") and "low>=2" in note


def add_jax(index, versions, jaxlibs):
    """Releases a month apart. As the real one does, jax checks its jaxlib only on import."""
    for month, version in enumerate(versions, 1):
        minimum = facts.minimum_jaxlib(Version(version))
        code = f"import jaxlib; assert jaxlib.VERSION >= '{minimum}', 'jaxlib is too old'"
        index.add("jax", version, f"2023-0{month}-01", code=code)
        if version in jaxlibs:
            index.add("jaxlib", version, f"2023-0{month}-01")


def test_a_companion_is_tried_beside_a_framework_that_accepts_it(user, index):
    # jax 0.4.14 accepts jaxlib 0.4.13, and 0.4.15 does not.
    add_jax(index, ("0.4.13", "0.4.14"), jaxlibs={"0.4.14"})
    index.add("jaxlib", "0.4.13", "2025-01-01")
    refusing = "import jaxlib; assert jaxlib.VERSION >= '0.4.14'"
    index.add("jax", "0.4.15", "2023-03-01", code=refusing)
    listing(user, "import jax", "jax>=0.4.15", "jaxlib>=0.4.13")
    answer = floors(python=PYTHON, package="jaxlib")
    assert found(answer)["jaxlib"] == ("0.4.13", "0.4.13", True, "true")
    assert answer.probes[-1].version == f"jaxlib 0.4.13, jax 0.4.14 (Python {PYTHON}, 2023-02-08)"


def test_a_framework_is_not_blamed_for_a_companion_that_it_refuses(user, index):
    add_jax(index, ("0.4.13", "0.4.16", "0.4.18"), jaxlibs={"0.4.13", "0.4.18"})
    listing(user, "import jax", "jax>=0.4.18", "jaxlib<0.5")
    (jax, _) = floors(python=PYTHON, package="jax").floors
    assert (jax.verdict, jax.last_failing) == ("true", None)


def test_no_day_is_locked_whose_framework_this_host_cannot_get(user, index):
    add_jax(index, ("0.4.7", "0.4.10", "0.4.13"), jaxlibs={"0.4.13"})
    for month in (1, 2, 3):
        index.add("lib", f"{month}.0", f"2023-0{month}-01")
    listing(user, "import jax, lib", "lib>=1.0", "jax>=0.4.7", "jaxlib>=0.4.7")
    answer = floors(python=PYTHON, package="lib")
    assert found(answer)["lib"] == ("1.0", "1.0", True, "true")
    assert [probe.outcome for probe in answer.probes] == ["pass"] * 3
    assert all("2023-03-08" in probe.version for probe in answer.probes[1:])


@pytest.mark.parametrize(("bound", "verdict"), [(">=0.4.7", "unproven"), ("", "missing")])
def test_no_bound_is_raised_over_what_this_host_cannot_get(user, index, bound, verdict):
    add_jax(index, ("0.4.7", "0.4.10", "0.4.13", "0.4.14"), jaxlibs={"0.4.13", "0.4.14"})
    lines = [f"jax{bound}", f"jaxlib{bound}"]
    listing(user, "import jax", *lines)
    answer = floors(python=PYTHON)
    assert found(answer) == dict.fromkeys(
        ("jax", "jaxlib"), (bound[2:] or None, "0.4.13", False, verdict)
    )
    assert [each.requirement for each in answer.floors] == lines
    assert "0.4.10 cannot be tried: no reachable source has jaxlib" in answer.floors[0].summary
    assert {probe.outcome for probe in answer.probes} == {"pass"}


def test_a_false_bound_is_raised_only_over_what_failed(user, index):
    index.add("lib", "1.0", "2018-01-01", code="1 / 0")
    index.add("lib", "2.0", "2018-02-01", requires=["absent"])
    index.add("lib", "3.0", "2018-03-01")
    listing(user, "import lib", "lib>=1.0")
    (lib,) = floors(python=PYTHON).floors
    assert (lib.verdict, lib.floor, lib.requirement) == ("false", "3.0", "lib>=2.0")


def test_the_oldest_listed_companion_does_not_raise_its_frameworks_floor(user, index, monkeypatch):
    add_jax(index, ("0.4.12", "0.4.13", "0.4.14"), jaxlibs={"0.4.13", "0.4.14"})
    wheel = wheel_bytes("jaxlib", "0.4.12")
    index.add_page("jax_releases.html", {"jaxlib-0.4.12-py3-none-any.whl": wheel})
    monkeypatch.setenv("REPROMATRIX_JAX_ARCHIVE", f"{index.root}/archive")
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,jax-archive")
    lines = ["jax>=0.4.12", "jaxlib>=0.4.12"]
    listing(user, "import jax, jaxlib; assert jaxlib.VERSION <= jax.VERSION", *lines)
    answer = floors(python=PYTHON)
    assert [each.verdict for each in answer.floors] == ["true", "unproven"]
    assert [each.requirement for each in answer.floors] == lines
    assert (answer.declared_hold, answer.fail_together) == (True, [])


def test_floors_that_the_framework_itself_refuses_are_no_fault_of_the_project(user, index):
    add_jax(index, ("0.4.13", "0.4.18"), jaxlibs={"0.4.13", "0.4.18"})
    listing(
        user,
        "import jax, jaxlib; assert jaxlib.VERSION == jax.VERSION",
        "jax>=0.4.18",
        "jaxlib>=0.4.13",
    )
    answer = floors(
        python=PYTHON,
    )
    assert answer.declared_hold
    assert [each.verdict for each in answer.floors] == ["too-high", "true"]
