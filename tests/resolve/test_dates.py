"""A date means that day: with the releases yanked since, and nothing later that is not needed."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import repromatrix
from repromatrix.resolve.index import File, Release
from repromatrix.resolve.yanks import not_yet_yanked
from repromatrix.study.axes import as_version
from rigs.index import LoopbackIndex, buildable_files
from rigs.released import SECOND
from rigs.released import Release as EarlierRelease

BROKEN = "raise ImportError('broken')"
OTHER_PYTHON = "cp27-cp27mu-manylinux1_x86_64"
PLATFORM = "py3-none-linux_x86_64.linux_aarch64"


def days_ago(days):
    return str(datetime.now(UTC).date() - timedelta(days=days))


@pytest.mark.parametrize(
    ("day", "there"),
    [
        ("2021-03-09", []),
        ("2021-03-10", ["2.0"]),
        ("2021-03-11", ["2.0"]),  # a pre-release and a backport replace nothing
        ("2021-03-12", ["2.0.1"]),
        ("2021-03-13", []),
        ("2021-06-01", ["3.0"]),
        ("2022-05-31", ["3.0"]),
        ("2022-06-01", []),
    ],
)
def test_a_yanked_release_is_there_until_the_next_and_for_a_year_at_most(day, there):
    listed = [
        ("1.9", "2021-03-11", False),
        ("2.0", "2021-03-10", True),
        ("2.0.1", "2021-03-12", True),
        ("2.0.2", "2021-03-13", False),
        ("2.1rc1", "2021-03-11", False),
        ("3.0", "2021-06-01", True),
    ]
    releases = {
        as_version(x): Release(as_version(x), (File("x.whl", f"{at}T12:00Z", None, yanked, 1),))
        for x, at, yanked in listed
    }
    found = not_yet_yanked(releases, datetime.fromisoformat(f"{day}T23:59:59Z"))
    assert list(map(str, found)) == there


def test_a_past_day_has_a_dependency_that_was_yanked_later_and_says_so(user, index):
    index.add("app", "1", "2021-03-08", requires=["lib<3"])
    index.add("lib", "1.0", "2020-01-01")
    index.add("lib", "2.0", "2021-03-10", yanked="it broke its users", code=BROKEN)
    index.add("lib", "3.0", "2021-03-20")
    user.study("import lib", {"app": "1"})
    then = user.one(as_of="2021-03-12")
    assert (then.outcome, then.packages["lib"], then.moved) == ("fail", "2.0", [])
    assert then.notes == ["lib 2.0 has since been yanked (it broke its users)"]
    for rule in ("2021-03-20", "release", "today"):
        result = user.one(as_of=rule)
        assert (result.packages["lib"], result.notes) == ("1.0", []), rule


def test_the_present_day_has_no_yanked_release(user, index):
    index.add("lib", "1.0")
    index.add("lib", "2.0", days_ago(3), yanked=True)
    user.study("import lib", requires="lib")
    assert [user.one(as_of=days_ago(n)).packages["lib"] for n in (2, 0)] == ["2.0", "1.0"]


def test_a_yanked_release_meets_a_need_before_a_later_one_does(user, index):
    index.add("app", "1", "2020-01-01")
    index.add("app", "2", "2021-03-10", requires=["lib>=2"])
    index.add("lib", "2.0", "2021-03-10", yanked=True)
    index.add("lib", "2.1", "2021-04-01")
    user.study("import lib", as_of="2021-03-12")
    for asked in ("app", "app==2"):
        result = user.one(requires=asked)
        assert (result.packages, result.moved) == ({"app": "2", "lib": "2.0"}, [])


def test_a_yanked_backport_does_not_displace_a_higher_release(user, index):
    index.add("lib", "1.9", "2021-03-10", yanked=True)
    index.add("lib", "2.0", "2021-01-01")
    index.add("lib", "3.0", "2021-03-01", yanked=True, python=">=3.99")
    user.study("import lib", as_of="2021-03-12")
    assert user.one(requires="lib").packages == {"lib": "2.0"}
    assert user.one(requires="lib<2").packages == {"lib": "1.9"}


def test_a_search_of_dates_finds_a_yanked_release(user, index):
    index.add("lib", "1.0")
    index.add("lib", "2.0", "2021-03-10", yanked=True, code=BROKEN)
    user.study("import lib", requires="lib")
    answer = repromatrix.bisect(good="2021-03-08", bad="2021-03-11", backend="venv")
    assert (answer.first_bad, answer.pin, answer.yanked) == ("2021-03-10", "lib<2.0", ["2.0"])
    assert "lib 2.0 has since been yanked." in answer.summary


def test_a_build_gets_the_tool_that_was_yanked_later(user, index):
    index.add("tool", "1")
    index.add("tool", "2", "2021-03-10", yanked=True)
    last_used = user.folder.parent / "last-used"
    marks = f"import tool; open({str(last_used)!r}, 'w').write(tool.VERSION)"
    index.add_source("lib", "1", build_requires=["tool"], build_code=marks)
    user.study("import lib", requires="lib", as_of="2021-03-12")
    result = user.one()
    assert (result.outcome, last_used.read_text()) == ("pass", "2")
    assert result.build_tools == {"lib": {"tool": "2"}}
    assert result.notes == ["the build tool tool 2 has since been yanked"]


@pytest.mark.parametrize(
    ("source", "wheel", "taken"),
    [
        ({}, {}, "1"),
        ({}, {"tag": PLATFORM}, "1"),
        ({"also": ["examples/embed.c"]}, {}, "1"),
        ({"also": ["src/fast.c"]}, {"tag": PLATFORM}, "3"),
        ({"build_code": "raise SyntaxError('Python 2')"}, {}, "3"),
    ],
    ids=["pure", "compiled later", "C in an example", "compiled", "broken"],
)
def test_a_source_archive_gives_way_to_a_later_wheel_only_if_it_must(
    user, index, source, wheel, taken
):
    index.add_source("dep", "1", "2019-01-01", **source)
    index.add("dep", "3", "2021-01-01", **wheel)
    index.add("dep", "4", "2022-01-01")
    user.study("import dep", requires="dep", as_of="2020-01-01")
    result = user.one()
    assert (result.outcome, result.packages) == ("pass", {"dep": taken})
    assert result.moved == ([] if taken == "1" else ["dep"])


def test_a_release_with_wheels_for_other_pythons_is_not_compiled(user, index):
    index.add("lib", "1.0", "2020-01-01", requires=["dep"])
    index.add_source("dep", "1", "2019-01-01")
    index.add("dep", "1", "2019-01-01", tag=OTHER_PYTHON)
    index.add("dep", "2", "2020-06-01", tag=OTHER_PYTHON)
    index.add("dep", "3", "2021-01-01")
    index.add("dep", "4", "2022-01-01")
    user.study("import dep", {"lib": "1.0"})
    result = user.one()
    assert (result.packages["dep"], result.moved) == ("3", ["dep"])


@pytest.mark.parametrize("asked", ["dep", "dep==1"])
@pytest.mark.parametrize("tool", ["1", "2"], ids=["its day's tools", "today's tools"])
def test_a_wheel_that_was_added_to_a_release_later_is_not_taken(user, index, asked, tool):
    index.add("tool", "1", "2019-01-01")
    index.add("tool", "2", "2023-01-01")
    needs = f"import tool; assert tool.VERSION == {tool!r}"
    index.add_source("dep", "1", "2019-01-01", build_requires=["tool"], build_code=needs)
    index.add("dep", "1", "2021-01-01", code=BROKEN)
    user.study("import dep", requires=asked, as_of="2020-01-01")
    result = user.one()
    assert (result.outcome, result.moved) == ("pass", [])
    assert result.built_undated == ([] if tool == "1" else ["dep"])


@pytest.mark.parametrize("how", [{"project": "own"}, {"requires": "own @ ./own"}], ids=str)
def test_a_folder_that_its_days_tools_cannot_read_is_built_with_todays(user, index, how):
    index.add("tool", "1", "2019-01-01")
    index.add("tool", "2", "2023-01-01")
    index.add("dep", "1", "2019-01-01")
    index.add("dep", "2", "2023-01-01")
    needs = "import tool; assert tool.VERSION == '2'"
    files = buildable_files("own", "1", requires=["dep"], build_requires=["tool"], build_code=needs)
    for name, text in files.items():
        user.write(f"own/{name}", text)
    user.study("import own", as_of="2020-01-01", **how)
    result = user.one()
    assert (result.outcome, result.packages.get("dep")) == ("pass", "1"), result.reason
    assert result.built_undated


def test_a_pin_from_after_the_date_is_said(user, index):
    index.add("late", "1", "2021-01-01")
    index.add_source("compiled", "1", "2019-01-01", also=["fast.c"])
    index.add("compiled", "1", "2021-02-01", tag=PLATFORM)
    index.add("early", "1", "2019-01-01")
    user.study("import late", requires=["late==1", "compiled==1", "early==1"], as_of="2020-01-01")
    result = user.one()
    assert (result.outcome, result.moved) == ("pass", ["compiled", "late"])
    assert [note.split(",")[0] for note in result.notes] == [
        "the date moved to 2021-02-01 for compiled 1",
        "the date moved to 2021-01-01 for late 1",
    ]


def test_a_needed_move_stops_at_a_source_archive_that_builds(user, index):
    index.add("dep", "1", "2019-01-01")
    index.add_source("dep", "2", "2020-06-01")
    index.add("dep", "3", "2021-01-01")
    index.add("dep", "2", "2022-01-01")
    user.study("import dep", requires="dep>1", as_of="2020-01-01")
    result = user.one()
    assert (result.packages, result.moved) == ({"dep": "2"}, ["dep"])


def test_pinning_a_package_does_not_bring_todays_release_of_it_into_a_build(user, index):
    index.add("tool", "1", "2019-01-01")
    index.add("tool", "2", "2023-01-01")
    index.add_source("lib", "1", "2019-01-01", build_requires=["tool"])
    user.study("import lib", requires=["lib", "tool==1"], as_of="2020-01-01")
    assert user.one().build_tools == {"lib": {"tool": "1"}}


def test_one_package_with_no_dates_does_not_lift_the_date_from_the_rest(user, index):
    index.add("setuptools", "1")
    index.add("private", "1", None, requires=["dep"])
    index.add("dep", "1", "2019-01-01")
    index.add("dep", "2", "2023-01-01")
    user.study("import private", requires="private", as_of="2020-01-01")
    assert user.one().packages == {"dep": "1", "private": "1"}


def mirror_that_began_dating_late(index):
    for name, requires in (("top-lib", ["dep"]), ("dep", [])):
        index.add(name, "1", None, requires=requires)
        index.add(name, "2", None, requires=requires)
        index.add(name, "3", "2026-01-01", requires=requires)
        index.add(name, "4", "2026-02-01", requires=requires)


@pytest.mark.parametrize("matrix", [{}, {"top-lib": "2"}])
def test_a_later_release_is_not_taken_for_an_undated_one(user, index, matrix):
    mirror_that_began_dating_late(index)
    user.study("import top_lib", matrix, requires="top-lib", as_of="2022-01-01")
    result = user.one()
    assert (result.outcome, result.moved) == ("pass", [])
    assert result.packages == {"top-lib": "2", "dep": "2"}
    assert "no upload date for dep 2, so it may be from after" in " ".join(result.notes)


def test_an_undated_release_above_a_later_one_is_later_too(user, index):
    for version, day in (("1", "2020-01-01"), ("2", "2025-01-01"), ("3", None)):
        index.add("dep", version, day)
    index.add("dep", "2", None, tag=PLATFORM)
    user.study("import dep", requires="dep")
    found = [user.one(as_of=day).packages["dep"] for day in ("2022-01-01", "2025-06-01")]
    assert found == ["1", "3"]


def test_an_undated_release_is_not_displaced_by_a_dated_backport(user, index):
    mirror_that_began_dating_late(index)
    index.add("dep", "1.1", "2025-06-01")
    user.study("import dep", requires="dep", as_of="2025-07-01")
    assert user.one().packages == {"dep": "2"}


def test_the_date_still_moves_where_no_undated_release_will_do(user, index):
    mirror_that_began_dating_late(index)
    index.add("private", "1", None, requires=["top-lib", "dep>2"])
    user.study("import private", requires="private", as_of="2022-01-01")
    result = user.one()
    assert result.packages == {"private": "1", "top-lib": "2", "dep": "3"}
    assert result.moved == ["dep"]


def test_a_stored_lock_with_a_later_release_for_an_undated_one_is_made_again(
    user, index, monkeypatch
):
    mirror_that_began_dating_late(index)
    user.study("import dep", requires="dep", as_of="2022-01-01")
    with monkeypatch.context() as earlier:
        earlier.setattr("repromatrix.resolve.compiler.is_partly_dated", lambda _: False)
        earlier.setattr("repromatrix.store.migrations.locks.DATE_RULE", 1)
        assert user.one().packages == {"dep": "3"}
    assert user.one().packages == {"dep": "2"}


def test_a_further_index_that_began_dating_late_keeps_to_the_date(user, index, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,urls")
    with closing(LoopbackIndex()) as further:
        mirror_that_began_dating_late(further)
        user.study("import dep", requires="dep", as_of="2022-01-01", indexes=[further.url])
        assert user.one().packages == {"dep": "2"}


def test_an_earlier_releases_locks_are_checked_and_kept_where_they_follow_the_rules(
    user, index, tmp_path_factory, monkeypatch
):
    index.add("plain", "1")
    index.add("pulled", "1")
    index.add("pulled", "2", "2021-03-10", yanked=True)
    index.add_source("pure", "1")
    index.add("pure", "2", "2023-01-01")
    index.add("late", "1", "2023-01-01")
    asked = {"a": "plain", "b": "pulled", "c": "pure", "d": "late==1", "e": "pulled==2.*"}
    repros = {name: {"command": "true", "requires": text} for name, text in asked.items()}
    user.study(top={"as_of": "2021-03-12", "repros": repros})
    earlier = EarlierRelease(tmp_path_factory.mktemp("released"), SECOND)
    earlier.python("-c", "import repromatrix; repromatrix.run(backend='venv')")

    with monkeypatch.context() as closed:
        closed.setenv("REPROMATRIX_SOURCES", "git")
        offline = user.run()[:4]
    assert [x.packages for x in offline] == [
        {"plain": "1"},
        {"pulled": "1"},
        {"pure": "2"},
        {"late": "1"},
    ]
    assert all(x.cached and "an earlier repromatrix" in " ".join(x.notes) for x in offline)

    checked = user.run()
    assert [(x.packages, x.moved, x.cached) for x in checked] == [
        ({"plain": "1"}, [], True),
        ({"pulled": "2"}, [], False),
        ({"pure": "1"}, [], False),
        ({"late": "1"}, ["late"], True),
        ({"pulled": "2"}, [], False),
    ]
    assert not any("an earlier repromatrix" in note for x in checked for note in x.notes)
    index.requests.clear()
    assert all(x.cached for x in user.run())
    assert not index.requests
