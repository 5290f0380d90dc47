from datetime import UTC, datetime

import pytest

import repromatrix
from rigs.user_folder import PYTHON, outcomes


def test_a_cell_resolves_as_the_index_stood_a_week_after_its_release(user, index):
    index.add("lib", "1.0", "2021-03-01", requires=["dep"])
    index.add("lib", "2.0", "2022-03-01", requires=["dep"])
    for version, day in (("1", "2021-03-07"), ("2", "2021-03-09"), ("3", "2023-01-01")):
        index.add("dep", version, day)
    user.study("import lib, dep", {"lib": ["1.0", "2.0"]})
    old, new = user.run()
    assert (old.packages["dep"], new.packages["dep"]) == ("1", "2")
    assert old.as_of == datetime(2021, 3, 8, 12, tzinfo=UTC)
    assert user.one(axis="lib=latest").packages["dep"] == "3"
    assert user.one(only="lib=1.0", as_of="today").packages["dep"] == "3"
    assert user.one(only="lib=2.0", as_of="2021-03-07").packages["dep"] == "1"


def test_a_stored_lock_holds_until_it_is_refreshed(user, index):
    index.add("dep", "1")
    user.study("import dep", requires=["dep"])
    first = repromatrix.run(backend="venv")
    assert "dep==1 \\\n    --hash=sha256:" in first.text(first.results[0], "lock")
    index.add("dep", "2")
    assert user.one(force=True).packages == {"dep": "1"}
    assert user.one(refresh=True).packages == {"dep": "2"}


def test_a_file_that_no_longer_matches_its_hash_is_not_installed(user, index, own_cache):
    index.add("dep", "1")
    user.study("import dep", requires=["dep"])
    assert user.one().outcome == "pass"
    user.cli("gc", "--all")
    del index.projects["dep"]
    index.add("dep", "1", code="print('swapped')")
    result = user.one(force=True)
    assert result.outcome == "error"
    assert "Hash mismatch" in result.reason


def test_the_date_moves_for_one_package_and_no_further_than_needed(user, index):
    index.add("lib", "1.0", "2018-01-15", requires=["other"])
    index.add_history("other", [""] * 3)
    index.add_history("late", [""] * 14)
    user.study("import late", {"lib": "1.0"}, requires=["late>=7"])
    result = user.one()
    assert result.packages == {"lib": "1.0", "other": "1.0", "late": "7.0"}
    assert [note.split(",")[0] for note in result.notes] == [
        "the date moved to 2018-07-01 for late 7.0"
    ]


def test_the_date_moves_to_the_first_release_for_this_python(user, index):
    index.add("compiled", "1.0", "2018-01-01", tag="cp36-cp36m-any")
    index.add("compiled", "2.0", "2019-01-01")
    index.add("compiled", "3.0", "2020-01-01")
    user.study("import compiled", requires="compiled", as_of="2018-06-01")
    result = user.one()
    assert (result.packages, result.moved) == ({"compiled": "2.0"}, ["compiled"])


@pytest.mark.parametrize("builds_with", ["1", "2"], ids=["its day's tools", "today's tools"])
def test_a_source_build_tries_the_locks_date_and_then_none(user, index, backend, builds_with):
    index.add("tool", "1", "2019-01-01")
    index.add("tool", "2", "2023-01-01")
    needs = f"import tool; assert tool.VERSION == {builds_with!r}"
    index.add_source(
        "lib",
        "1.0",
        "2020-01-01",
        build_requires=["tool"],
        build_code=needs,
        requires=["dep"],
        code="import dep",
    )
    index.add("dep", "1", "2019-01-01")
    user.study("import lib", {"lib": "1.0"})
    if backend == "docker":  # the build would add a compiler, which takes a minute
        user.write("own/cpu.Dockerfile.j2", '{% extends "base.Dockerfile.j2" %}{% set apt = [] %}')
        user.study("import lib", {"lib": "1.0"}, {"settings": {"templates": "own"}})
    assert user.one(backend=backend).outcome == "pass"


def test_overrides_excludes_and_no_deps(user, index):
    index.add("app", "1", requires=["old==1", "huge"])
    index.add("old", "1")
    index.add("old", "2")
    index.add("alone", "1", requires=["never-published"])
    user.study(
        "import app, alone", requires="app", overrides="old==2", excludes="huge", no_deps="alone"
    )
    result = user.one()
    assert (result.outcome, result.packages) == ("pass", {"alone": "1", "app": "1", "old": "2"})


def test_a_conflict_or_a_broken_build_fails_its_cell_alone(user, index):
    index.add("dep", "1")
    index.add("lib", "1", requires=["dep>=2"])
    index.add_source("lib", "2", build_code="raise RuntimeError('no compiler')")
    index.add("lib", "3")
    index.add("lib", "4", python=">=3.99")
    user.study("import lib", {"lib": "*"}, requires=["dep"])
    results = user.run()
    assert list(outcomes(results, "lib").values()) == ["install-failed"] * 2 + [
        "pass",
        "impossible",
    ]
    assert "dep>=2" in results[0].reason
    assert results[3].reason == "lib 4 needs Python ≥ 3.99"
    assert [result.cached for result in user.run()] == [True, True, True, False]


def test_requirements_come_from_a_file_and_a_script_block_and_the_axis_wins(user, index):
    index.add_history("lib", ["", ""])
    index.add("listed", "1")
    index.add("inline", "1")
    user.write("requirements.txt", "lib==1.0\nlisted\nabsent; python_version < '3'\n-e ./mine\n")
    code = '# /// script\n# dependencies = ["inline"]\n# ///\nimport lib, listed, inline'
    user.study(code, {"lib": "2.0"}, {"as_of": "today"}, requirements="requirements.txt")
    result = user.one()
    assert result.packages == {"inline": "1", "lib": "2.0", "listed": "1"}
    assert "the lib axis replaces lib==1.0" in result.notes
    assert any("./mine" in note for note in result.notes)


def test_a_resolve_only_repro_installs_nothing(user, index, own_cache):
    index.add_history("shared", ["", ""])
    index.add("framework", "1", "2017-01-01", requires=["shared==1.0"])
    index.add("lib", "1", requires=["shared==2.0"])
    index.add("lib", "2", requires=["shared"])
    expect = {"type": "ResolutionConflict", "message": "shared"}
    user.study(None, {"lib": "*"}, resolve_only=True, requires="framework", expect=expect)
    results = user.run()
    assert outcomes(results, "lib") == {"1": "reproduced", "2": "pass"}
    assert results[1].device is None
    assert "resolves, though it was not run" in user.cli("run").stdout
    assert not (own_cache / "environments").exists()


def test_an_index_with_no_dates_resolves_as_of_today_and_says_so(user, index):
    index.add("lib", "1", None)
    user.study("import lib", {"lib": "1"})
    result = user.one()
    assert result.outcome == "pass"
    assert "no upload dates" in result.notes[0]


def test_a_python_that_no_source_has_is_not_run(user, index):
    user.study("", {"python": [PYTHON, "3.9.1"]})
    missing, present = user.run()
    assert (missing.outcome, present.outcome) == ("not-run", "pass")
    assert "REPROMATRIX_SOURCES" in missing.reason


def test_a_wheels_only_package_is_never_built(user, index):
    built = user.folder.parent / "built"
    index.add("guess", "1")
    index.add_source("guess", "2", build_code=f"open({str(built)!r}, 'w')")
    index.add_source("needs-it", "1", build_requires=["guess==2"])
    user.study("import guess", requires=["guess"], wheels_only=["Guess"])
    assert user.one().packages == {"guess": "1"}
    assert user.one(requires="guess==2").outcome == "install-failed"
    assert user.one(requires="needs-it", as_of="2021-01-01").outcome == "install-failed"
    assert not built.exists()
    user.study("import guess", requires=["guess"])
    assert user.one().packages == {"guess": "2"}
    assert built.exists()
