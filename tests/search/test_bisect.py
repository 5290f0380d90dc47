import math
import sys
import time

import pytest

import repromatrix
from repromatrix.search.core import progress
from rigs.user_folder import PYTHON

BUG = "raise TypeError(f'bad shape ({id(object)}, 3) at /tmp/{VERSION}/x')"
ELSE = "raise TypeError('something else')"


@pytest.fixture
def bisect(user, index):
    user.write("r.py", "import lib")
    return lambda **options: repromatrix.bisect(
        **{"target": "r.py", "package": "lib", "backend": "venv", "jobs": 1} | options
    )


def boundary(answer):
    return answer.last_good, answer.first_bad, answer.signature_from, answer.exact


def test_it_takes_few_probes_and_a_repeat_takes_none(user, index, bisect):
    index.add_history("lib", [""] * 13 + [BUG] * 7)
    answer = bisect(good="1.0", bad="20.0")
    assert boundary(answer) == ("13.0", "14.0", "14.0", True)
    assert len(answer.probes) <= math.ceil(math.log2(20)) + 2
    assert (answer.pin, answer.link, answer.confirmed) == (
        "lib<14.0",
        "https://example.org/changes",
        True,
    )
    again = bisect(good="1.0", bad="20.0")
    assert all(probe.cached for probe in (*again.probes, *again.confirmations))
    assert boundary(again) == boundary(answer)


def test_it_reuses_the_matrix_and_shows_in_its_report(user, index):
    index.add_history("lib", [""] * 4 + [BUG] * 4)
    user.study("import lib", {"lib": ["1.0", "4.0", "5.0", "8.0"]}, expect={"type": "TypeError"})
    user.run()
    document = user.json("bisect", "--repro=r", "--package=lib", "--good=1.0", "--backend=venv")
    assert [probe["cached"] for probe in document["probes"]] == [True] * 4
    (turn,) = document["transitions"]
    assert [turn[key] for key in ("before", "after", "from", "to")] == [
        "4.0",
        "5.0",
        "pass",
        "reproduced",
    ]
    assert "lib&lt;5.0" in (user.folder / "reports/bisect-r.md").read_text()
    assert repromatrix.run(backend="venv").searches[0].first_bad == "5.0"
    user.write("r.py", "import lib  # edited")
    assert not repromatrix.run(backend="venv").searches


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        (["", ELSE, ELSE, ELSE, "", BUG, BUG], ("5.0", "6.0", "6.0", True)),
        (["", "", ELSE, ELSE, BUG, BUG], ("2.0", "3.0", "5.0", True)),
        (["", "", "import ctypes; ctypes.string_at(0)"], ("2.0", "3.0", "3.0", True)),
    ],
    ids=["a later pass", "two spellings", "a signal"],
)
def test_it_goes_by_signature_with_no_ends_given(index, bisect, codes, expected):
    index.add_history("lib", codes)
    assert boundary(bisect(good="1.0", jobs=2)) == expected
    assert boundary(bisect()) == expected


def test_what_cannot_be_installed_makes_a_range_and_yanks_stay_out(index, bisect):
    index.add("lib", "1")
    index.add("lib", "2", requires=["never-published"])
    index.add("lib", "2.5", code=BUG, yanked=True)
    index.add("lib", "3", code=BUG)
    index.add("lib", "4", python=">=3.99")
    answer = bisect(good="1")
    assert (*boundary(answer), answer.skipped, answer.pin) == (
        "1",
        "3",
        "3",
        False,
        ["2"],
        "lib<=1",
    )
    assert bisect(good="1", pre=True).first_bad == "2.5"


def test_a_newer_good_end_finds_the_fix(index, bisect):
    index.add_history("lib", [BUG, BUG, "", "", ""])
    answer = bisect(good="5.0", bad="1.0")
    assert (answer.finds_fix, answer.last_good, answer.first_bad) == (True, "3.0", "2.0")
    assert (answer.pin, answer.summary[:16]) == ("lib>=3.0", "Fixed in lib 3.0")


def test_all_finds_a_bug_that_lived_for_one_release(index, bisect):
    index.add_history("lib", ["", "", BUG, "", ""])
    assert "--all" in bisect(good="1.0", bad="5.0").summary
    answer = bisect(good="1.0", bad="5.0", all=True)
    assert [(t.before, t.after, t.to) for t in answer.transitions] == [
        ("2.0", "3.0", "fail"),
        ("3.0", "4.0", "pass"),
    ]
    assert boundary(answer) == ("2.0", "3.0", "3.0", True)


def test_the_true_culprit_may_be_a_package_that_moved_with_the_date(index, bisect):
    index.add("lib", "1", "2018-01-10", requires=["dep"], code="import dep")
    index.add("lib", "2", "2018-06-10", requires=["dep"], code="import dep")
    index.add_history("dep", ["", "", BUG, BUG, BUG, BUG])
    answer = bisect(good="1", bad="2")
    assert (answer.first_bad, answer.confirmed, answer.pin) == ("2", False, "dep<3.0")
    assert [(c.package, c.last_good, c.first_bad) for c in answer.culprits] == [
        ("dep", "2.0", "3.0")
    ]
    assert "changing lib alone does not bring the failure" in answer.summary


def test_a_package_that_fails_alone_in_another_way_is_not_cleared(index, bisect):
    index.add("lib", "1", "2018-01-10", requires=["dep"], code="import dep")
    index.add("lib", "2", "2018-06-10", requires=["dep"], code=f"import dep\n{ELSE}")
    index.add_history("dep", ["", "", BUG, BUG, BUG, BUG])
    answer = bisect(good="1", bad="2")
    assert "alone brings another failure: it fails with TypeError: something else" in answer.summary
    assert "does not bring" not in answer.summary
    assert [c.package for c in answer.culprits] == ["dep", "lib"]


def test_over_dates_it_ends_in_blame(user, index, bisect):
    index.add_history("lib", [""] * 6 + [BUG] * 4)
    index.add_history("idle", [""] * 10)
    answer = bisect(package=None, good="2018-02-15", bad="2018-10-15", requires=["lib", "idle"])
    assert (answer.last_good, answer.first_bad) == ("2018-06-30", "2018-07-01")
    assert [(c.package, c.first_bad) for c in answer.culprits] == [("lib", "7.0")]


@pytest.mark.registry
def test_over_pythons(user):
    user.write("r.py", "from collections import Mapping")
    answer = repromatrix.bisect("r.py", package="python", good="3.8", bad="3.11", backend="venv")
    assert (answer.last_good, answer.first_bad, answer.confirmed) == ("3.9", "3.10", True)


def test_over_commits_it_enters_merges_and_leaves_the_work_tree_alone(user, bisect):
    good = user.commit("up", {"lib.py": ""})
    user.git("up", "switch", "--create", "side")
    side = [user.commit("up", {"lib.py": code}) for code in ("a = 1", "1 / 0", "1 / 0  # still")]
    user.git("up", "switch", "main")
    user.commit("up", {"other.py": ""})
    user.git("up", "merge", "--no-edit", "side")
    user.commit("up", {"other.py": "b = 2"})
    user.write("up/lib.py", "uncommitted = True")
    before = (user.folder / "up/.git/index").read_bytes(), user.git("up", "rev-parse", "HEAD")
    answer = bisect(package=None, source="up=up", good=good)
    assert (answer.last_good, answer.first_bad) == (side[0][:10], side[1][:10])
    assert before == (
        (user.folder / "up/.git/index").read_bytes(),
        user.git("up", "rev-parse", "HEAD"),
    )
    assert (user.folder / "up/lib.py").read_text() == "uncommitted = True"


def test_a_steady_boundary_is_confirmed_four_times_where_that_is_cheap(index, bisect):
    index.add_history("lib", ["", BUG])
    answer = bisect(good="1.0")
    assert [(x.version, len(x.samples)) for x in answer.confirmations] == [("1.0", 4), ("2.0", 4)]


def test_a_yanked_release_on_the_boundary_is_named(index, bisect):
    for version in "1234":
        index.add("lib", version, code=BUG * (version > "1"), yanked=version == "2")
    answer = bisect(good="1")
    assert (answer.first_bad, answer.yanked) == ("3", ["2"])
    assert "The yanked lib 2 lies between" in answer.summary
    assert "lib 2 is yanked" in bisect(good="1", pre=True).summary


def test_a_hang_is_worded_as_one_and_a_variable_axis_may_undo_it(index, bisect):
    index.add_history("lib", ["", "import os, time; os.getenv('OLD') or time.sleep(60)"])
    answer = bisect(good="1.0", timeout=0.5, axis="env:OLD=unset,1", jobs=2)
    assert answer.summary.startswith("Passes at lib 1.0, and hangs at lib 2.0")
    assert answer.switches == ["OLD=1"]


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--package lib --good 3.0 --bad 1.0", 1, "The ends are swapped"),
        ("--package lib --good 2.0 --bad 3.0", 1, "Both ends fail"),
        ("--package broken", 1, "the script itself may be broken"),
        ("--package lib --good 1.0 --bad 1", 2, "two different releases"),
        ("--package lib --good 1.5", 2, "lib 1.5 was never released"),
        ("--package nothing", 2, "no package 'nothing'"),
        ("--with lib --good 2024-13-01", 2, "real dates"),
        ("--good 1.0", 2, "say what to search"),
    ],
)
def test_ends_that_allow_no_search_get_a_clear_message(user, index, bisect, flags, code, message):
    index.add_history("lib", ["", BUG, BUG])
    index.add_history("broken", [""] * 4)
    done = user.cli("bisect", "r.py", "--backend=venv", *flags.split(), code=code)
    assert message in done.stdout + done.stderr


def test_all_does_not_take_another_failure_for_the_expected_one(index, bisect):
    index.add_history("lib", ["", "raise ValueError"])
    answer = bisect(all=True, expect="TypeError")
    assert (answer.answered, answer.pin, len(answer.transitions)) == (False, None, 1)


def test_todays_end_is_not_an_old_undated_lock(user, index, bisect):
    index.add("lib", "1", "2020-01-01")
    user.run(target="r.py", requires="lib")
    index.add("lib", "2", "2021-01-01", code=BUG)
    assert bisect(package=None, good="2020-12-20", requires="lib", jobs=2).first_bad == "2021-01-01"


def test_with_no_good_end_it_looks_behind_a_release_that_does_not_install(index, bisect):
    for version in range(1, 10):
        code = BUG if version > 4 else ""
        index.add("lib", str(version), code=code, requires=["never-published"] * (version < 4))
    assert boundary(bisect()) == ("4", "5", "5", True)


def test_over_dates_a_reworded_error_is_not_walked_day_by_day(index, bisect):
    index.add_history("lib", ["", "", *[ELSE] * 8, BUG])
    answer = bisect(package=None, good="2018-01-15", bad="2018-12-15", requires="lib", jobs=2)
    assert boundary(answer) == ("2018-02-28", "2018-03-01", "2018-11-01", True)
    assert len(answer.probes) < 45
    assert "dates were not tried" in answer.notes[0]


def test_a_moved_date_is_named_when_it_may_be_why_the_good_end_fails(index, bisect):
    index.add_source("lib", "1", "2019-01-01", build_code="raise SyntaxError('Python 2')")
    index.add("lib", "2", "2021-01-01", code=BUG)
    answer = bisect(package=None, good="2019-06-01", requires="lib")
    assert "2019-06-01 has a later lib" in answer.summary
    assert "the date moved to 2021-01-01 for lib 2" in answer.notes[0]


def test_a_studys_only_package_is_the_one_searched(user, index):
    index.add_history("lib", ["", BUG])
    user.study("import lib", {"lib": ["1.0", "2.0"]})
    assert repromatrix.bisect(good="1.0", backend="venv").first_bad == "2.0"


def test_a_release_since_the_last_search_is_among_the_steps(user, index):
    index.add_history("lib", ["", "", "1 / 0"])
    user.study("import lib", {"lib": "1.0"})
    ends = {"good": "1.0", "bad": "3.0", "backend": "venv"}
    assert repromatrix.bisect(**ends).first_bad == "3.0"
    index.add("lib", "2.1", code="1 / 0")
    assert repromatrix.bisect(**ends).pin == "lib<2.1"


def test_a_release_that_drops_a_needed_dependency_is_the_culprit(user, index):
    index.add("extra", "1", "2017-01-01")
    for number in range(1, 4):
        index.add("lib", f"{number}.0", requires=["extra"] * (number < 3))
    user.study("import lib, extra", {"lib": "1.0"})
    answer = repromatrix.bisect(good="1.0", backend="venv")
    assert (answer.pin, answer.confirmed) == ("lib<3.0", True)
    assert "lib 3.0 no longer brings in extra; requiring it is another fix" in answer.notes


def test_an_answer_lists_the_samples_of_each_probe(user, index):
    index.add_history("lib", ["", "1 / 0"])
    user.study("import os; print('metric: seed=' + os.environ['REPROMATRIX_SEED']); import lib")
    answer = user.json("bisect", "--package=lib", "--good=1.0", "--repeat=2", "--backend=venv")
    samples = answer["probes"][1]["samples"]
    assert [(x["outcome"], float(x["metrics"]["seed"])) for x in samples] == [
        ("fail", 0),
        ("fail", 1),
    ]


def test_it_goes_on_to_the_releases_that_need_a_later_python(index, bisect):
    index.add("lib", "1", python=f"<3.{sys.version_info[1]}")
    index.add("lib", "2")
    index.add("lib", "3", code=BUG, python=f">={PYTHON}")
    assert boundary(bisect(good="1")) == ("2", "3", "3", True)
    held = bisect(good="1", python=f"3.{sys.version_info[1] - 1}")
    assert not held.answered and "lib 3 cannot run at" in held.notes[0]


@pytest.mark.parametrize("how", [{"good": "1.0"}, {"package": None, "good": "2018-01-15"}])
def test_the_pin_is_tried_on_the_bad_end_which_a_later_release_broke_again(
    user, index, bisect, how
):
    index.add_history("lib", ["", BUG, *[BUG] * 4])
    index.add_history("other", [*[""] * 4, ELSE, ELSE])
    user.write("r.py", "import lib, other")
    answer = bisect(requires=["lib", "other"], jobs=2, **how)
    assert [(x.pin, x.cause) for x in answer.culprits] == [("lib<2.0", 0), ("other<5.0", 1)]


def test_latest_is_the_release_that_a_run_would_have(user, index, bisect):
    index.add_history("lib", ["", "", BUG, BUG, ELSE])
    answer = bisect(good="1.0", bad="latest", as_of="2018-04-15")
    assert boundary(answer) == ("2.0", "3.0", "3.0", True)
    assert user.one(target="r.py", axis="lib=latest", as_of="2018-04-15").cell["lib"] == "4.0"
    with pytest.raises(repromatrix.InputError, match=r"both lib 4\.0"):
        bisect(good="4.0", bad="latest", as_of="2018-04-15")
    user.study("import lib", requires="lib<5")
    with pytest.raises(repromatrix.InputError, match=r"both lib 4\.0"):
        bisect(target=None, good="latest", bad="4.0")


def test_a_budget_that_ends_in_a_slow_lock_says_so(index, bisect, monkeypatch):
    index.add("slow", "1.0")
    for version in ("1.0", "2.0"):
        index.add("lib", version, requires=["slow"])
    # Only the resolver asks for a dependency's page.
    index.spoilt["slow"] = lambda page: time.sleep(5) or page
    monkeypatch.setattr(progress, "_SLOW_SECONDS", 0.2)
    said, listener = [], repromatrix.Listener()
    listener.say = said.append
    answer = bisect(good="1.0", budget="1.5s", listener=listener)
    assert "is spent, mostly on resolving packages. Rerun" in answer.summary
    assert any(line.startswith("still resolving packages for r ") for line in said)
