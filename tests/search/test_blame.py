import sys

import pytest

import repromatrix
from rigs.user_folder import PYTHON

OLDER = f"3.{sys.version_info[1] - 1}"

pytestmark = pytest.mark.usefixtures("index")


def blame(user, good, bad):
    user.write("good.txt", "\n".join(good))
    user.write("bad.txt", "\n".join(bad))
    return repromatrix.blame("r.py", good="good.txt", bad="bad.txt", backend="venv")


def culprits(answer):
    return [(each.package, each.last_good, each.first_bad) for each in answer.culprits]


def test_it_finds_a_pair_among_30_changes(user, index):
    for number in range(30):
        index.add_history(f"p{number}", [""] * 4)
    user.write("r.py", "import p7, p22; assert not (p7.VERSION >= '2' and p22.VERSION >= '4')")
    answer = blame(user, *([f"p{n}=={version}" for n in range(30)] for version in ("1.0", "4.0")))
    assert culprits(answer) == [("p22", "3.0", "4.0"), ("p7", "1.0", "2.0")]
    assert len(answer.changed) == 30


def test_it_skips_mixes_that_cannot_be_installed(user, index):
    index.add_history("base", ["", ""])
    index.add_history("idle", ["", ""])
    index.add("lib", "1", requires=["base"])
    index.add("lib", "2", requires=["base"], code="1 / 0")
    index.add("lib", "3", requires=["base>=2"], code="1 / 0")
    user.write("r.py", "import lib")
    answer = blame(user, ["lib==1", "base==1.0", "idle==1.0"], ["lib==3", "base==2.0", "idle==2.0"])
    assert culprits(answer) == [("lib", "1", "2")]
    assert "base had to move too" in answer.notes[0]


@pytest.mark.parametrize("how", ["in step", "at least", "new"])
def test_it_names_both_of_a_pair_when_one_drags_two_dependencies_along(user, index, how):
    for name in ("core", "util", "idle", "solo"):
        index.add_history(name, [""] * 4)
    for n in range(1, 5):
        operator = "==" if how == "in step" else ">="
        needs = [f"{name}{operator}{n}.0" for name in ("core", "util")]
        index.add("big", f"{n}.0", requires=needs * (how != "new" or n > 1))
    user.write("r.py", "import big, solo; assert not (big.VERSION >= '3' and solo.VERSION >= '2')")
    dragged = ["core", "util"]
    good = [f"{name}==1.0" for name in ("big", "idle", "solo", *dragged * (how != "new"))]
    answer = blame(user, good, [f"{name}==4.0" for name in ("big", "idle", "solo", *dragged)])
    pins = ["solo<2.0", "big<3.0"] if how != "new" else ["big<3.0", "solo<2.0"]
    assert [each.pin for each in answer.culprits] == pins
    assert {probe.outcome for probe in answer.probes} == {"pass", "fail"}
    assert len(answer.probes) <= 22


def test_a_dependency_that_is_dragged_along_may_be_the_culprit_itself(user, index):
    index.add_history("base", ["", "1 / 0"])
    index.add("app", "1", requires=["base"])
    index.add("app", "2", requires=["base>=2"])
    user.write("r.py", "import base")
    answer = blame(user, ["app==1", "base==1.0"], ["app==2", "base==2.0"])
    assert culprits(answer) == [("base", "1.0", "2.0")]


def test_a_package_that_is_needed_and_not_declared_stays_while_the_culprit_is_bisected(user, index):
    index.add_history("helper", ["", "NEW = 1"])
    index.add_history("lib", ["", *["from helper import NEW"] * 2, "from helper import NEW; 1 / 0"])
    user.write("r.py", "import lib")
    answer = blame(user, ["lib==1.0", "helper==1.0"], ["lib==4.0", "helper==2.0"])
    assert culprits(answer) == [("lib", "3.0", "4.0")]


def test_a_missing_package_can_be_the_culprit(user, index):
    index.add_history("lib", ["", ""])
    index.add("plugin", "1")
    user.write("r.py", "import plugin")
    assert culprits(blame(user, ["lib==1.0", "plugin==1"], ["lib==2.0"])) == [("plugin", "1", None)]


def test_a_freeze_that_breaks_its_own_bounds_is_installed_as_listed(user, index):
    index.add("app", "1", requires=["lib<2"])
    index.add_history("lib", ["", "", "1 / 0", "1 / 0"])
    user.write("r.py", "import app, lib")
    answer = blame(user, ["app==1", "lib==1.0"], ["app==1", "lib==4.0"])
    assert culprits(answer) == [("lib", "2.0", "3.0")]


def test_from_a_red_cell_alone_it_picks_the_nearest_green_one(user, index):
    index.add_history("lib", ["", "", "", "1 / 0", "1 / 0", "1 / 0"])
    user.study("import lib", {"lib": ["1.0", "2.0", "5.0", "6.0"]})
    document = user.json("blame", "--repro=r", "--bad=lib=5.0", "--backend=venv")
    assert document["changed"] == {"lib": ["2.0", "5.0"]}
    assert document["culprits"][0]["first_bad"] == "4.0"


def test_equal_environments_are_refused(user, index):
    index.add("lib", "1")
    user.write("r.py", "")
    with pytest.raises(repromatrix.InputError, match="the same environment"):
        blame(user, ["lib==1"], ["LIB==1"])


def test_a_freeze_alone_is_compared_with_the_studys_own_environment(user, index):
    index.add_history("lib", ["1 / 0", ""])
    user.write("r.py", "import lib")
    user.write("bad.txt", "lib==1.0")
    document = user.json("blame", "r.py", "--with=lib", "--bad=bad.txt", "--backend=venv")
    assert document["changed"] == {"lib": ["2.0", "1.0"]}


def test_where_nothing_passes_it_says_what_it_tried_and_asks_for_a_good_side(user, index):
    index.add("lib", "1", code="1 / 0")
    user.study("import lib", {"lib": "1"})
    answer = repromatrix.blame(bad="lib=1", backend="venv")
    assert not answer.answered
    assert "the packages as of today (fail)" in answer.summary and "--good" in answer.summary


def test_with_no_good_side_it_finds_one_at_an_earlier_date(user, index):
    index.add("app", "1", "2018-01-01", requires=["lib"], code="import lib")
    index.add_history("lib", ["", "", "", *["1 / 0"] * 6])
    index.add("newcomer", "1", "2018-08-01")
    user.write("r.py", "import app")
    user.write("bad.txt", "app==1\nlib==5.0\nnewcomer==1")
    answer = repromatrix.blame("r.py", bad="bad.txt", backend="venv")
    assert culprits(answer) == [("lib", "3.0", "4.0")]
    assert "after trying" in answer.notes[0] and "as of today (fail)" in answer.notes[0]


def test_with_no_good_side_it_finds_that_an_upgrade_mends_it(user, index):
    index.add_history("lib", ["1 / 0", "1 / 0", "", ""])
    user.study("import lib", {"lib": "1.0"})
    answer = repromatrix.blame(bad="lib=1.0", backend="venv")
    assert [each.pin for each in answer.culprits] == ["lib>=3.0"]
    assert answer.notes[0].startswith("the good side is the packages as of today")


def test_with_no_good_side_it_tries_another_python(user, index):
    index.add("lib", "1", code=f"import sys; assert sys.version_info[1] != {sys.version_info[1]}")
    user.study("import lib", {"lib": "1"})
    answer = repromatrix.blame(bad="lib=1", backend="venv")
    assert culprits(answer) == [("python", OLDER, PYTHON)]


def test_an_environment_is_a_side_with_its_own_python(user, index):
    index.add_history("lib", ["", "", "1 / 0", "1 / 0"])
    user.write("r.py", "import lib")
    for name, version in (("old", "1.0"), ("new", "4.0")):
        words = ("--python", OLDER, "--with", f"lib=={version}", "--backend=venv")
        user.cli("build", "r.py", *words, "--venv", name)
    site = f"new/lib/python{OLDER}/site-packages"
    user.write(f"{site}/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1")
    user.write(f"{site}/mine-1.dist-info/direct_url.json", '{"url": "file:///m", "dir_info": {}}')
    answer = repromatrix.blame("r.py", good="old/bin/python", bad="new", backend="venv")
    assert culprits(answer) == [("lib", "2.0", "3.0")]
    assert "mine is left out" in answer.notes[0]
    user.cli("init", "study", "--from=new", "--package=lib")
    assert f"python: [{OLDER}]" in (user.folder / "study/matrix.yaml").read_text()
    assert (user.folder / "study/reported-requirements.txt").read_text() == "lib==4.0\n"


def test_standard_input_is_one_side_at_most(user):
    user.write("r.py", "")
    assert "only one" in user.cli("blame", "r.py", "--good", "-", "--bad", "-", code=2).stderr


def test_a_new_package_that_another_brings_in_leads_on_to_that_one(user, index):
    index.add("plugin", "1", "2017-01-01")
    index.add("app", "1")
    index.add("app", "2", requires=["plugin"])
    user.write("r.py", "import importlib.util as it; assert not it.find_spec('plugin')")
    answer = blame(user, ["app==1"], ["app==2", "plugin==1"])
    assert [each.pin for each in answer.culprits] == [None, "app<2"]
