"""Each kind of obstacle, on the loopback index."""

import platform

import pytest

from rigs.index import buildable_files

BROKEN_BUILD = "raise SystemExit('this build is broken')"


@pytest.fixture
def other_pythons(repo, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,conda-forge")


def test_what_is_declared_is_tried_at_the_repositorys_date(repo, index):
    index.add("lib", "1.0", "2021-01-01")
    index.add("lib", "2.0", "2022-01-01", code="raise ValueError")
    repo.commit("import lib", ["lib"])
    answer = repo.revive()
    assert (answer.revived, answer.packages, answer.changes) == (True, {"lib": "1.0"}, [])
    assert (str(answer.as_of), answer.attempts) == ("2021-06-01", 1)


def test_today_is_tried_next(repo, index):
    index.add("lib", "1.0", "2021-01-01", code="raise ValueError")
    index.add("lib", "2.0", "2024-01-01")
    repo.commit("import lib", ["lib"])
    answer = repo.revive()
    assert (answer.packages, answer.changes, answer.attempts) == ({"lib": "2.0"}, [], 2)


def test_a_failure_with_no_remedy_moves_the_date(repo, index):
    index.add("lib", "1.0", "2020-01-01")
    index.add("lib", "2.0", "2021-01-01", code="raise ValueError('shapes differ')")
    repo.commit("import lib", ["lib"])
    (change,) = repo.revive().changes
    assert change.change == "take the releases of 2020-06-01"
    assert change.because == "ValueError: shapes differ"


def test_an_import_that_only_the_tests_declare_is_added_with_its_bound(repo, index):
    index.add("frozen", "1.0")
    index.add("frozen", "2.0")
    index.add("lib", "1.0")
    repo.commit("import frozen", ["lib"], **{"requirements_test.txt": "frozen<2\nunused"})
    answer = repo.revive()
    assert ([x.change for x in answer.changes], answer.guesses) == (["add frozen<2"], [])
    assert answer.packages == {"frozen": "1.0", "lib": "1.0"}


def test_well_known_imports_are_added_together_and_never_by_their_own_name(repo, index):
    index.add("pyyaml", "5.0", also=["yaml.py"])
    index.add("pillow", "8.0", also=["PIL/__init__.py"])
    index.add("yaml", "1.0")
    repo.commit("import yaml, helper", **{"helper.py": "import PIL"})
    answer = repo.revive()
    assert (answer.packages, answer.attempts) == ({"pillow": "8.0", "pyyaml": "5.0"}, 1)
    assert [guess.partition(":")[0] for guess in answer.guesses] == [
        "pillow for `import PIL`",
        "pyyaml for `import yaml`",
    ]


def test_a_guess_needs_a_wheel_of_the_time_that_holds_the_module(repo, index, user):
    index.add("python-rare", "1.0", also=["rare.py"])
    repo.commit("import rare")
    answer = repo.revive()
    assert answer.guesses == ["python-rare for `import rare`: its wheel of 1.0 holds that module"]
    assert "wheels_only:\n    - python-rare" in (user.folder / "matrix.yaml").read_text()


@pytest.mark.parametrize("trap", ["later", "source", "other module"])
def test_a_name_alone_is_not_enough_for_a_guess(repo, index, tmp_path, trap):
    touch = f"open({str(tmp_path / 'ran')!r}, 'w')"
    if trap == "later":
        index.add("rare", "1.0", "2023-01-01", code=touch)
    elif trap == "source":
        index.add_source("rare", "1.0", build_code=touch)
    else:
        index.add("pyrare", "1.0", code=touch)
    repo.commit("import rare")
    answer = repo.revive()
    assert (answer.revived, answer.attempts, answer.packages) == (False, 1, {})
    assert "hold the module rare. Name one with --with" in answer.left_to_do
    assert not (tmp_path / "ran").exists()


def test_a_module_of_the_repository_is_put_on_the_path_and_not_guessed(repo, index):
    index.add("tools", "1.0", code="raise SystemExit('a stranger')")
    repo.commit("", **{"examples/demo.py": "import tools.io", "tools/io.py": ""})
    answer = repo.revive(command=["python", "examples/demo.py"])
    assert (answer.revived, answer.env, answer.packages) == (True, {"PYTHONPATH": "."}, {})


@pytest.mark.parametrize("program", ["import lib; lib.old", "from lib import old"])
def test_a_removed_name_moves_its_package_to_the_last_release_that_has_it(repo, index, program):
    index.add_history("lib", ["old = 1"] * 5 + [""] * 20)
    repo.commit(program, ["lib"])
    answer = repo.revive()
    assert (answer.packages, answer.attempts) == ({"lib": "5.0"}, 2)
    (change,) = answer.changes
    assert change.change == "keep lib<=5.0"
    assert change.because == "lib 5.0 is the last that was found to have lib.old"


def test_a_name_that_came_later_moves_a_pin_no_further_than_it_must(repo, index):
    index.add_history("lib", [""] * 6 + ["new = 1"] * 6)
    repo.commit("import lib; lib.new", ["lib==2.0"])
    assert repo.changes() == ["use lib==7.0"]


def test_a_removed_submodule_is_a_missing_name(repo, index):
    index.add("lib", "1.0", also=["lib/contrib.py"])
    index.add("lib", "2.0", "2021-01-01")
    repo.commit("import lib.contrib", ["lib"])
    assert repo.changes() == ["keep lib<=1.0"]


def test_a_git_submodule_that_was_never_fetched_is_an_empty_folder(repo, user):
    repo.commit("print('ran')")
    (user.folder / "specs").mkdir()
    user.git(".", "update-index", "--add", "--cacheinfo", f"160000,{'a' * 40},specs")
    assert repo.changes() == []


def test_a_pin_that_is_gone_gives_way_to_its_neighbour(repo, index):
    for version in ("1.1.0", "1.2.4", "1.2.9", "2.0"):
        index.add("lib", version)
    repo.commit("import lib", ["lib==1.2.3", "gone==1.0"])
    answer = repo.revive()
    assert [(x.change, x.because) for x in answer.changes] == [
        ("use lib==1.2.4", "lib==1.2.3 is not on the index"),
        ("drop gone", "gone==1.0 is not on the index"),
    ]


def test_of_pins_that_conflict_one_moves_and_as_little_as_it_can(repo, index):
    index.add("lib", "1.0", requires=["base>=4"])
    index.add("other", "1.0")
    index.add("other", "2.0")
    index.add_history("base", [""] * 9)
    repo.commit("import lib", ["lib==1.0", "base==2.0", "other==1.0"])
    assert repo.changes() == ["use base==4.0"]


def test_a_pin_that_does_not_build_moves_to_a_wheel(repo, index):
    index.add_source("lib", "1.0", build_code=BROKEN_BUILD)
    index.add("lib", "1.1")
    index.add("lib", "1.2")
    repo.commit("import lib", ["lib==1.0"])
    assert repo.changes() == ["use lib==1.1"]


def test_what_never_builds_is_dropped_if_the_program_can_do_without(repo, index):
    index.add("lib", "1.0")
    index.add_source("simulator", "1.0", build_code=BROKEN_BUILD)
    repo.commit("import lib", ["lib", "simulator"])
    assert repo.changes() == ["drop simulator"]


def test_a_git_requirement_whose_source_is_closed_is_dropped(repo, index):
    index.add("lib", "1.0")
    repo.commit("import lib", ["lib", f"data @ git+{index.root}/data.git@main"])
    (change,) = repo.revive().changes
    assert (change.change, "REPROMATRIX_SOURCES" in change.because) == ("drop data", True)


def test_the_sklearn_stub_gives_way_to_the_library(repo, index):
    refusal = "raise SystemExit(\"The 'sklearn' PyPI package is deprecated\")"
    index.add_source("sklearn", "0.0.post1", build_code=refusal)
    index.add("scikit-learn", "1.0", also=["sklearn/__init__.py"])
    repo.commit("import sklearn", ["sklearn"])
    assert repo.changes() == ["drop sklearn", "add scikit-learn"]


def test_a_jaxlib_that_is_gone_gives_way_to_the_nearest_jax_that_has_one(repo, index):
    for number in (13, 16, 18, 20):
        index.add("jax", f"0.4.{number}", f"2023-09-{number}")
    for number in (18, 20):
        index.add("jaxlib", f"0.4.{number}", f"2023-09-{number}")
    repo.commit("import jax, jaxlib", ["jax==0.4.13", "jaxlib==0.4.13"], day="2023-09-14")
    answer = repo.revive()
    assert answer.packages == {"jax": "0.4.18", "jaxlib": "0.4.18"}
    assert [x.change for x in answer.changes] == ["use jax==0.4.18", "use jaxlib==0.4.18"]
    assert "no reachable source has jaxlib" in answer.changes[0].because


def test_a_remedy_of_the_catalogue_is_applied(repo, index):
    index.add("protobuf", "3.20.3")
    index.add(
        "protobuf", "4.21.0", code="raise TypeError('Descriptors cannot be created directly')"
    )
    index.add("lib", "1.0", requires=["protobuf"], code="import protobuf")
    repo.commit("import lib", ["lib"])
    assert repo.changes() == ["keep protobuf<3.21"]


def test_a_remedy_may_be_a_variable(repo, index):
    code = """
import os
if os.environ.get("MUJOCO_GL") != "disable":
    raise AttributeError("'NoneType' object has no attribute 'eglQueryString'")"""
    index.add("mujoco", "2.0", code=code)
    repo.commit("import mujoco", ["mujoco"])
    assert repo.changes() == ["set MUJOCO_GL=disable"]


def test_a_change_that_a_later_one_made_needless_is_taken_back(repo, index):
    index.add("six", "1.0")
    index.add("lib", "1.0", code="old = 1")
    index.add("lib", "2.0", "2021-01-01", code="import six")
    repo.commit("import lib; lib.old", ["lib"])
    answer = repo.revive()
    assert "No module named 'six'" in answer.tried[0].reason
    assert [x.change for x in answer.changes] == ["keep lib<=1.0"]
    assert answer.packages == {"lib": "1.0"}


def test_a_package_is_installed_and_one_that_does_not_build_is_put_on_the_path(repo):
    files = buildable_files("mine", "1")
    repo.commit("", **files, **{"examples/demo.py": "import mine; mine.VERSION"})
    assert repo.changes(command=["python", "examples/demo.py"]) == []

    files = buildable_files("mine", "1", build_code=BROKEN_BUILD)
    repo.commit("", **files, **{"mine/__init__.py": "VERSION = 1"})
    assert repo.changes(command=["python", "examples/demo.py"]) == [
        "do not install the project",
        "set PYTHONPATH=.",
    ]


def test_what_the_user_pins_is_never_moved(repo, index):
    index.add_history("lib", ["old = 1", ""])
    repo.commit("import lib; lib.old", ["lib==1.0"])
    answer = repo.revive(requires=["lib==2.0"])
    assert (answer.revived, answer.packages) == (False, {"lib": "2.0"})


@pytest.mark.registry
def test_a_python_that_is_too_new_is_left_for_an_older(repo, other_pythons):
    program = """
        import dataclasses
        class Array:
            __hash__ = None
        @dataclasses.dataclass
        class Params:
            weights: Array = Array()
    """
    repo.commit(program, day="2023-09-01")
    answer = repo.revive()
    assert [x.version[:11] for x in answer.tried][:2] == ["Python 3.11", "Python 3.10"]
    assert (answer.python, [x.change for x in answer.changes]) == ("3.10", ["use Python <3.11"])


@pytest.mark.registry
def test_a_name_that_the_standard_library_lost_is_looked_for_in_pythons(repo, other_pythons):
    repo.commit("from inspect import getargspec", day="2023-09-01")
    assert repo.changes() == ["use Python <3.11"]


def test_a_script_that_runs_from_its_own_folder_has_the_whole_repository(repo, index, user):
    index.add("lib", "1.0")
    index.add("lib", "2.0")
    program = "import lib, shared; open('data.txt')"
    files = {"demo/run.py": program, "demo/data.txt": "", "shared/__init__.py": ""}
    repo.commit("", ["lib==1.0"], **files)
    assert "Rerun from demo" in repo.revive(command=["python", "demo/run.py"]).left_to_do
    answer = repo.revive(target="demo", command=["python", "run.py"])
    assert (answer.revived, answer.packages) == (True, {"lib": "1.0"})
    assert (answer.env, answer.files["study"]) == ({"PYTHONPATH": ".."}, "demo/matrix.yaml")


def test_a_library_that_moved_past_the_date_gets_dependencies_of_its_own_time(repo, index):
    index.add("helper", "1.0", "2021-01-01")
    index.add("helper", "2.0", "2021-07-01", code="paths = 1")
    index.add("lib", "1.1", "2021-08-01", requires=["helper"], code="from helper import paths")
    repo.commit("import lib", ["lib==1.0"])
    answer = repo.revive()
    assert (answer.packages, answer.attempts) == ({"helper": "2.0", "lib": "1.1"}, 2)
    assert [x.change for x in answer.changes] == ["use lib==1.1", "take the releases of 2021-08-08"]


def test_a_source_that_its_days_tools_cannot_read_is_not_tried_for_each_lock(repo, index, tmp_path):
    index.add("tool", "1", "2019-01-01")
    index.add("tool", "2", "2023-01-01")
    tries = tmp_path / "tries"
    build = f"""
import tool
if tool.VERSION == "1":
    open({str(tries)!r}, "a").write("x")
    raise SystemExit("too old")"""
    index.add_source("lib", "1.0", build_requires=["tool"], build_code=build)
    index.add("other", "2.0", requires=["base>=2"])
    index.add_history("base", [""] * 4)
    repo.commit("import other", ["lib", "other==2.0", "base==1.0"])
    assert repo.changes() == ["use base==2.0"]
    assert len(tries.read_text()) <= 3  # a try for each lock would make 10


def test_a_pin_within_a_range_is_named_alone(repo, index):
    index.add("lib", "1.2.4")
    repo.commit("import lib", ["lib>=1,<2", "-c pins.txt"], **{"pins.txt": "lib==1.2.3"})
    assert [x.because for x in repo.revive().changes] == ["lib==1.2.3 is not on the index"]


@pytest.mark.registry
def test_a_pin_that_a_failure_ruled_out_does_not_return_on_another_python(
    repo, index, other_pythons
):
    index.add("base", "1.0")
    index.add("base", "2.0")
    index.add("lib", "1.0")
    index.add("lib", "2.0", code="new = 1", requires=["base>=2"])
    index.add("lib", "2.1", code="new = 1")
    repo.commit("import lib; lib.new; from inspect import getargspec", ["lib==1.0"], "2023-09-01")
    answer = repo.revive(requires=["base==1.0"])
    assert (answer.python, answer.packages) == ("3.10", {"base": "1.0", "lib": "2.1"})
    assert "lib==1.0 and" not in " ".join(x.because for x in answer.changes)


@pytest.mark.registry
def test_a_python_on_which_a_dependency_would_be_compiled_is_left(repo, index, other_pythons):
    index.add("lib", "1.0", requires=["fast"])
    index.add("fast", "1.0", tag=f"cp310-cp310-manylinux2014_{platform.machine()}")
    index.add_source("fast", "1.0")
    repo.commit("import lib", ["lib"], day="2023-09-01")
    answer = repo.revive()
    assert (answer.revived, answer.python, answer.attempts) == (True, "3.10", 1)


def test_a_program_that_the_code_starts_is_added_if_the_repository_lists_it(repo, index):
    index.add("lib", "1.0")
    index.add("helper", "1.0")
    program = "import subprocess\ntry: import helper\nexcept Exception: subprocess.run(['%s'])"
    repo.commit(program % "helper", ["lib"], **{"requirements-dev.txt": "helper"})
    assert repo.changes() == ["add helper"]
    repo.commit(program % "unheard-of", ["lib"])
    assert repo.revive().left_to_do.startswith("It needs the program unheard-of.")
