import pytest

import repromatrix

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


def test_with_no_other_cell_it_asks_for_a_good_environment(user, index):
    index.add("lib", "1", code="1 / 0")
    user.study("import lib", {"lib": "1"})
    with pytest.raises(repromatrix.InputError, match="no other cell"):
        repromatrix.blame(bad="lib=1", backend="venv")
