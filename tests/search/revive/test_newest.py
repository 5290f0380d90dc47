"""The way from a start to newer releases, on the loopback index."""

import pytest

from repromatrix.errors import InputError
from repromatrix.search.revive import revival
from repromatrix.search.revive.goal import Goal
from rigs.index import buildable_files
from rigs.user_folder import PYTHON

GONE = "raise ValueError('gone for good')"


@pytest.fixture
def go(repo, monkeypatch):
    """Revive and go on, to port's goal if `to` is given. Return the Advance and the answer."""
    made = []

    class Kept(revival.Advance):
        def go(self, goal):
            made.append(self)
            super().go(self.goal or goal)

    def run(to=None, **options):
        Kept.goal = None if to is None else Goal.of_flags([f"python={PYTHON}", *to])
        answer = repo.revive(**{"newest": True, "python": PYTHON} | options)
        return made[-1], answer

    monkeypatch.setattr(revival, "Advance", Kept)
    return run


def boundaries(advance):
    return [(x.package, x.last_good, x.first_bad) for x in advance.blockers]


def test_a_blocker_is_named_alone_and_the_rest_go_on(repo, index, go):
    for name in ("lib", "other"):
        index.add(name, "1.0", "2021-01-01")
        index.add(name, "2.0", "2022-01-01")
        for version, day in (("3.0", "2023-01-01"), ("3.1", "2023-01-02"), ("4.0", "2024-01-01")):
            index.add(name, version, day, code=GONE * (name == "lib"))
    repo.commit("import lib, other", ["lib==1.0", "other<2"])
    advance, answer = go()
    assert answer.packages == {"lib": "2.0", "other": "4.0"}
    assert answer.blockers == ["lib 2.0 → 3.0: ValueError: gone for good"]
    assert advance.blockers[0].failed.result.packages["lib"] == "3.0"
    assert not advance.has_arrived
    assert advance.at_goal.result.packages == {"lib": "4.0", "other": "4.0"}


@pytest.mark.parametrize(
    ("declared", "day"),
    [("lib", "2018-01-15"), pytest.param("lib==1.0", "2022-01-01", marks=pytest.mark.heavy)],
)
def test_a_missing_name_leads_straight_to_its_release(repo, index, go, declared, day):
    index.add_history("lib", ["f = 1"] * 9 + [""] * 20)
    repo.commit("from lib import f", [declared], day=day)
    advance, answer = go()
    assert boundaries(advance) == [("lib", "9.0", "10.0")]
    assert answer.attempts <= 5


def test_what_needs_no_step_back_is_mended_at_the_goal(repo, index, go):
    index.add("six", "1.0", "2020-01-01")
    index.add("tool", "1.0", "2020-01-01")
    index.add("tool", "2.0", "2022-01-01", code=GONE)
    index.add("lib", "1.0", "2021-01-01", requires=["six"])
    index.add("lib", "2.0", "2023-01-01")
    project = buildable_files("app", "1", build_requires=["tool"], build_code="import tool")
    project["backend.py"] += "build_editable = build_wheel\n"
    project["pyproject.toml"] += '[project]\nname = "app"\nversion = "1"\n'
    repo.commit("import lib, six", ["lib"], **project)
    advance, answer = go()
    assert (advance.has_arrived, answer.blockers) == (True, [])
    assert answer.packages == {"lib": "2.0", "six": "1.0"}
    assert {"add six", "do not install the project"} <= {x.change for x in answer.changes}


@pytest.mark.parametrize("program", ["import base, lib", "import base"])
def test_a_library_with_a_cap_is_a_blocker_unless_nothing_needs_it(repo, index, go, program):
    index.add("base", "1.0", "2021-01-01")
    index.add("base", "2.0", "2023-01-01")
    index.add("lib", "1.0", "2021-01-01", requires=["base"])
    index.add("lib", "1.1", "2022-01-01", requires=["base<2"])
    index.add("lib", "0.1", "2019-01-01")
    repo.commit(program, ["base", "lib"], day="2021-06-01" if "lib" in program else "2022-06-01")
    advance, answer = go()
    if "lib" in program:
        assert (advance.has_arrived, answer.packages) == (False, {"base": "1.0", "lib": "1.1"})
        (blocker,) = answer.blockers
        assert blocker.startswith("lib 1.1 keeps out base 2.0: ")
    else:
        assert (advance.has_arrived, answer.packages) == (True, {"base": "2.0"})


def test_to_takes_a_series_and_the_rest_of_its_time(repo, index, go):
    for version, day in (("1.0", "2021"), ("2.0", "2022"), ("2.1", "2023"), ("3.0", "2024")):
        index.add("lib", version, f"{day}-01-01")
        index.add("other", version, f"{day}-01-02")
    repo.commit("import lib, other")
    given = {"requires": ["lib==1.0", "other==1.0"], "as_of": "2021-06-01"}
    advance, answer = go(["lib=2"], **given)
    assert (advance.has_arrived, answer.packages) == (True, {"lib": "2.1", "other": "2.1"})
    assert go(["2022-06-01", "lib==latest"], **given)[1].packages == {"lib": "2.0", "other": "2.0"}
    assert go(**given)[1].packages == {"lib": "1.0", "other": "1.0"}
    for to, words in [("lib=9", "never released"), ("lob=1", "no package"), ("2020-01-01", "forw")]:
        with pytest.raises(InputError, match=words):
            go([to], **given)


@pytest.mark.parametrize(
    "to", [["jax"], ["jax>=0.6"], ["=1"], ["2025-13-01"], ["2999-01-01"], ["jax=1", "JAX=2"], [""]]
)
def test_a_goal_that_cannot_be_read_is_refused(to):
    with pytest.raises(InputError, match="--to"):
        Goal.of_flags(to)


@pytest.mark.registry
@pytest.mark.heavy
def test_python_alone_is_named_and_the_packages_are_still_the_newest(repo, index, go, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,conda-forge")
    index.add("lib", "1.0", "2021-01-01")
    index.add("lib", "2.0", "2025-01-01", python=">=3.11")
    repo.commit("import lib, cgi", ["lib"], day="2023-01-01")
    advance, answer = go(python=None)
    assert (answer.python, answer.packages) == ("3.12", {"lib": "2.0"})
    assert boundaries(advance) == [("python", "3.12", "3.13")]
