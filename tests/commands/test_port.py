"""`port` from end to end, on small libraries with a history."""

import os
import random
import subprocess
import sys
from textwrap import dedent

import pytest

import repromatrix
from rigs.user_folder import PYTHON

FLAGS = ("--backend=venv", f"--python={PYTHON}", f"--to=python={PYTHON}")
TRAIN = (*FLAGS, "--", "python", "train.py")
WARN = "import warnings\ndef _warn(text): warnings.warn(text, DeprecationWarning, stacklevel=3)\n"


def publish(index, *codes, name="lib"):
    """Releases 1.0, 2.0 and so on, a year apart from 2018."""
    for number, code in enumerate(codes):
        index.add(name, f"{number + 1}.0", f"{2018 + number}-01-01", code=WARN + dedent(code))


def deprecated(old, result, advice="Use lib.new.", work=""):
    warning = f"_warn('lib.{old.partition('(')[0]} is deprecated. {advice}')"
    return f"def {old}:\n    {warning}\n{work}    return {result}\n"


@pytest.fixture
def commit(user, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2018-06-01T12:00:00Z")
    return lambda program, **more: user.commit(
        ".", {"train.py": program, "requirements.txt": "lib==1.0\n", **more}
    )


@pytest.fixture
def renamed(index, commit):
    new = "def new(x): return 2 * x\n"
    publish(index, "def old(x): return 2 * x", new + deprecated("old(x)", "new(x)"), new)
    program = 'import lib as L\n\nprint("lib.old", L.old(4))  # L.old\n'
    commit(program, **{"unused.py": "from lib import old\n\nold(1)\n"})


def places(answer, key):
    return {(each["file"], each["line"]) for each in answer[key]}


def apply(user, answer, folder="."):
    subprocess.run(["git", "apply"], input=answer["patch"], text=True, check=True, cwd=folder)
    return (user.folder / folder / "train.py").read_text()


def test_the_patch_applies_and_is_proven_and_the_checkout_is_unchanged(user, renamed):
    answer = user.json("port", *TRAIN)
    assert (answer["ported"], answer["same_results"], answer["left"]) == (True, True, [])
    assert (answer["python"], answer["packages"]) == (PYTHON, {"lib": "3.0"})
    executed = {each["file"]: each["executed"] for each in answer["edits"]}
    assert executed == {"train.py": True, "unused.py": False, "requirements.txt": True}
    assert user.git(".", "status", "--short") == ""
    assert (user.folder / answer["files"]["patch"]).read_text() == answer["patch"]

    assert apply(user, answer) == 'import lib as L\n\nprint("lib.old", L.new(4))  # L.old\n'
    assert (user.folder / "unused.py").read_text() == "from lib import new\n\nnew(1)\n"
    assert (user.folder / "requirements.txt").read_text() == "lib==3.0\n"
    again = user.json("port", *TRAIN)
    assert (again["ported"], again["patch"]) == (True, "")
    user.git(".", "apply", "--reverse", answer["files"]["patch"])
    assert user.git(".", "status", "--short") == ""


def test_write_keeps_uncommitted_work_and_modes(user, renamed):
    user.write("unused.py", "from lib import old\n\nold(2)\n")
    (user.folder / "train.py").chmod(0o755)
    user.git(".", "commit", "--message=mode", "train.py")
    assert "uncommitted work in unused.py" in user.cli("port", "--write", *TRAIN, code=2).stderr
    assert user.git(".", "status", "--short") == "M unused.py"

    user.git(".", "commit", "--all", "--message=more")
    user.write("notes.txt", "work in another file")
    assert "has been applied" in user.cli("port", "--write", "--venv=../env", *TRAIN).stdout
    assert os.access("train.py", os.X_OK)
    ran = subprocess.run(["../env/bin/python", "train.py"], capture_output=True, text=True)
    assert ran.stdout == "lib.old 8\n"


def test_the_study_that_revive_wrote_follows_the_patch_until_it_is_edited(user, renamed):
    user.cli("revive", *FLAGS[:2], "--", "python", "train.py")
    study = user.folder / "matrix.yaml"
    old = study.read_text()
    assert "Use --write" in user.json("port", *TRAIN)["notes"][-1] and study.read_text() == old

    study.write_text(old + "# mine\n")
    assert "Edit it" in user.json("port", "--write", *TRAIN)["notes"][-1]
    assert study.read_text() == old + "# mine\n"

    user.git(".", "checkout", ".")
    study.write_text(old)
    assert "now has the new releases" in user.json("port", "--write", *TRAIN)["notes"][-1]
    (result,) = user.json("run", "--backend=venv")["results"]
    assert (result["outcome"], result["packages"]) == ("pass", {"lib": "3.0"})


def test_a_script_may_be_named_in_place_of_a_command(user, renamed):
    answer = user.json("port", "train.py", *FLAGS)
    assert "L.new(4)" in apply(user, answer)


def test_a_search_that_is_cut_short_says_how_the_goal_fails(user, index, commit):
    publish(index, "RATE = 1", "RATE = 1", "RATE = 0")
    commit("import lib\n1 / lib.RATE\n")
    (left,) = user.json("port", "--max-attempts=2", *TRAIN, code=1)["left"]
    assert (left["file"], left["line"]) == ("train.py", 2) and "ZeroDivisionError" in left["why"]


def test_a_date_as_the_goal_lets_in_nothing_later(user, index, commit):
    publish(index, "")
    index.add("linter", "1.0", "2018-01-01")
    index.add("linter", "2.0", "2021-01-01", requires=["late"])
    index.add("late", "1.0", "2023-01-01")
    commit("import lib", **{"requirements.txt": "lib\nlinter\n"})
    answer = user.json("port", "--to=2021-06-01", *TRAIN)
    assert answer["packages"] == {"lib": "1.0", "linter": "1.0"}


def test_a_misspelt_package_is_not_looked_for_elsewhere(user, renamed):
    assert "slip for lib?" in user.cli("port", "--to=lbi=2.0", *TRAIN, code=2).stderr


def test_a_misspelt_version_gets_the_series_that_is_spelt_like_it(user, index, renamed):
    publish(index, "", "", name="libs")
    said = user.cli("port", "--to=libs=1.10", *TRAIN, code=2).stderr
    assert "libs 1.10 was never released. Did you mean 1.0? The newest is 2.0." in said


def test_the_api_goes_to_a_named_release(user, renamed):
    answer = repromatrix.port(command=["python", "train.py"], to={"lib": "2.0"}, backend="venv")
    assert (answer.ported, answer.packages) == (True, {"lib": "2.0"})
    assert [edit.file for edit in answer.edits] == ["requirements.txt"]


def test_a_library_is_upgraded_and_never_edited(user, index, commit):
    publish(index, "old = 1", "new = 1")
    publish(index, "import lib; value = lib.old", "import lib; value = lib.new", name="middle")
    commit("import middle; print(middle.value)", **{"requirements.txt": "lib\nmiddle<2\n"})
    answer = user.json("port", *TRAIN)
    assert answer["packages"] == {"lib": "2.0", "middle": "2.0"}
    assert places(answer, "edits") == {("requirements.txt", 2)}


def test_a_package_that_has_a_successor_is_replaced(user, index, commit):
    stub = "raise SystemExit(\"The 'sklearn' PyPI package is deprecated\")"
    index.add("sklearn", "0.0", "2017-01-01", requires=["scikit-learn"])
    index.add_source("sklearn", "0.1", "2022-01-01", build_code=stub)
    index.add("scikit-learn", "1.0", "2017-01-01")
    commit("import scikit_learn", **{"requirements.txt": "sklearn  # for the metrics\n"})
    apply(user, user.json("port", *TRAIN))
    assert (user.folder / "requirements.txt").read_text() == "scikit-learn  # for the metrics\n"


def test_what_has_no_rule_is_left_beside_what_the_patch_reaches(user, index, commit):
    new = "def new(x): return x + 1\n"
    gone = deprecated("gone()", "found", "Write your own loop.", "    found = [0, 1, 2]\n")
    first = "def old(x): return x + 1\ndef gone(): return [0, 1, 2]"
    publish(index, first, new + gone + deprecated("old(x)", "new(x)"), new)
    commit("import lib\nprint(lib.old(1))\nprint(lib.gone())\n")
    answer = user.json("port", *TRAIN, code=1)
    assert (answer["ported"], answer["packages"]) == (False, {"lib": "2.0"})
    (left,) = answer["left"]
    assert (left["file"], left["line"], left["removed_in"]) == ("train.py", 3, "3.0")
    assert "3.0" in left["why"] and "Write your own loop" in left["why"]
    assert apply(user, answer) == "import lib\nprint(lib.new(1))\nprint(lib.gone())\n"


def test_a_method_is_renamed_only_on_the_librarys_class(user, index, commit):
    table = "class Table:\n    def items(self): return [1]\n"
    warns = "        _warn('iteritems is deprecated. Use items.')\n"
    both = f"{table}    def iteritems(self):\n{warns}        return self.items()\n"
    publish(index, *(x + "def load(): return Table()" for x in (both, both, table)))
    program = """
        import lib
        class Mine:
            def iteritems(self): return [2]
        print(lib.load().iteritems(), Mine().iteritems())
        """
    commit(program)
    assert "lib.load().items(), Mine().iteritems()" in apply(user, user.json("port", *TRAIN))


def test_results_that_move_are_said_to(user, index, commit):
    publish(index, "RATE = 1", "RATE = 2")
    commit("import lib\nfor n in (1, 0): print(f'metric: loss={n * lib.RATE}')")
    answer = user.json("port", *TRAIN)
    assert (answer["ported"], answer["same_results"]) == (True, False)
    assert "results have moved" in answer["summary"] and "loss" in answer["differences"][0]


def test_an_old_default_is_passed_only_where_the_results_need_it(user, index, commit):
    functions = "def spread(x, ddof={0}): return x - ddof\ndef show(x, fast={0}): return x"
    publish(index, functions.format(0), functions.format(1))
    commit("import lib\nprint(lib.spread(5), lib.show(1))\n")
    answer = user.json("port", *TRAIN)
    assert answer["same_results"]
    assert len(answer["tried"]) == 5, "one set of edits was run twice"
    assert apply(user, answer) == "import lib\nprint(lib.spread(5, ddof=0), lib.show(1))\n"


def test_a_failing_call_gets_its_old_default_and_the_next_error_its_rule(user, index, commit):
    load = "def load(x, unsafe={}):\n    if not unsafe: raise ValueError('unsafe')\n    return x"
    array = """
        def array(rows, dtype=None):
            if dtype is None and len(set(map(len, rows))) > 1 and VERSION != '1.0':
                raise ValueError('The requested array has an inhomogeneous shape')
            return rows
        """
    publish(index, load.format(True), load.format(False))
    publish(index, array, array, name="numpy")
    program = (
        "import lib, numpy\nx = lib.load(['a', 'bc']{})\nprint(numpy.array(x{}))\nnumpy.array([])\n"
    )
    commit(program.format("", ""), **{"requirements.txt": "lib\nnumpy\n"})
    assert apply(user, user.json("port", *TRAIN)) == program.format(
        ", unsafe=True", ", dtype=object"
    )


def test_tests_that_failed_from_the_start_do_not_stop_it(user, renamed, commit):
    suite = """
        import unittest, lib
        class T(unittest.TestCase):
            def test_good(self): self.assertEqual(lib.old(1), 2)
            test_2 = test_3 = test_4 = test_5 = test_good
            def test_bad(self): self.fail("never worked")
        """
    commit(suite)
    answer = user.json("port", *FLAGS, "--", "python", "-m", "unittest", "train")
    assert (answer["ported"], answer["packages"]) == (True, {"lib": "3.0"})
    assert not any("2017" in each["version"] for each in answer["tried"]), "it searched blindly"
    assert "test_bad" in "".join(answer["notes"])
    assert "still fails in 1 of 6 tests" in answer["summary"] and "It runs" not in answer["summary"]


def test_a_test_that_is_now_skipped_is_left_to_do(user, index, commit):
    publish(index, "", "")
    suite = """
        import unittest, lib
        class T(unittest.TestCase):
            def test_always(self): pass
            @unittest.skipUnless(lib.VERSION == "1.0", "too new")
            def test_once(self): pass
        """
    commit(suite)
    answer = user.json("port", *FLAGS, "--", "python", "-m", "unittest", "train", code=1)
    assert answer["same_results"] is False and "test_once" in answer["left"][0]["why"]


def test_a_use_that_follows_its_import_is_no_edit(user, index, commit):
    home = {"lib/new.py": "def f(): return 1"}
    index.add("lib", "1.0", "2018-01-01", also=home | {"lib/old.py": "from lib.new import f"})
    index.add("lib", "2.0", "2019-01-01", also=home)
    commit("from lib.old import f\nprint(f())\n")
    answer = user.json("port", *TRAIN)
    assert places(answer, "edits") == {("train.py", 1), ("requirements.txt", 1)}


def test_a_program_that_never_ran_gets_no_patch(user, renamed, commit):
    commit("import lib; lib.old(1); open('absent.csv')")
    answer = user.json("port", "--write", *TRAIN, code=1)
    assert (answer["ported"], answer["patch"], answer["same_results"]) == (False, "", None)
    assert "absent.csv" in answer["left"][0]["why"]


def test_the_patch_applies_in_a_subfolder_of_a_repository(user, renamed):
    program = "import lib\r\nprint(lib.old(1))"
    os.remove("requirements.txt")
    user.commit(".", {"my app/train.py": program, "my app/requirements.txt": "lib"})
    answer = user.json("port", "my app", *TRAIN)
    assert places(answer, "edits") >= {("train.py", 2)}
    apply(user, answer, "my app")
    assert (user.folder / "my app/train.py").read_bytes() == b"import lib\r\nprint(lib.new(1))"


def trap(number, draw):
    """Return an old function and a new one that its advice names, and that is no drop-in."""
    k, default = draw.randint(2, 9), draw.randint(2, 9)
    new = f"def new{number}(a, b, scale=1): return (a - {k} * b) * scale\n"
    scale, (a, b), sign = draw.choice([(1, "ab", "-"), (default, "ab", ""), (1, "ba", "")])
    alone = f"{sign}({a} - {k} * {b}) * scale"
    old, advice = f"old{number}(a, b, scale={scale})", f"Use lib.new{number}."
    if number % 2:
        warns = deprecated(old, f"{sign}new{number}({a}, {b}, scale)", advice)
    else:  # no reading shows what it forwards to
        warns = deprecated(old, "total", advice, f"    for total in [{alone}]: pass\n")
    return f"def {old}: return {alone}\n", warns, new


@pytest.mark.parametrize("seed", range(int(os.environ.get("PORT_SEEDS", "2"))))
def test_traps_get_no_wrong_edit(user, index, commit, seed, tmp_path):
    """The command executes none of the traps, so no run of it can catch a wrong edit."""
    draw = random.Random(seed)
    first, warning, new = map("".join, zip(*(trap(n, draw) for n in range(8)), strict=True))
    publish(index, first, new + warning, new)
    calls = (
        f"    yield lib.old{n}({draw.randint(1, 9)}, {draw.randint(11, 19)})\n" for n in range(8)
    )
    shadowed = "def other(lib): return lib.old0(1, 2)\n"
    commit(f"import lib\nprint('ran')\n{shadowed}def values():\n{''.join(calls)}")
    options = {"backend": "venv", "python": PYTHON, "to": {"python": PYTHON}}
    answer = repromatrix.port(command=["python", "train.py"], **options).model_dump()

    def values():
        (tmp_path / "lib.py").write_text(WARN + new + warning)
        argv = [sys.executable, "-Bc", "import train; print(*train.values())"]
        return subprocess.check_output(argv, env={"PYTHONPATH": str(tmp_path)})

    before = values()
    assert shadowed in apply(user, answer)
    assert values() == before
    told = places(answer, "edits") | places(answer, "left")
    assert told >= {("train.py", line) for line in range(5, 13)}


@pytest.mark.heavy
@pytest.mark.registry
def test_a_seeded_jax_program_keeps_its_numbers_with_the_switch(user, commit):
    program = """
        import jax, jax.numpy as jnp
        from jax.config import config
        config.update("jax_enable_x64", False)
        drawn = jax.random.shuffle(jax.random.PRNGKey(0), jnp.arange(8.0))
        for value in jax.tree_map(lambda x: jnp.clip(x, a_max=5.0), drawn):
            print(f"metric: drawn={value}")
        """
    commit(program, **{"requirements.txt": "jax==0.4.13\n"})
    answer = user.json("port", "--backend=venv", "--as-of=2023-07-01", "--", "python", "train.py")
    assert (answer["same_results"], answer["switches"]) == (True, ["JAX_THREEFRY_PARTITIONABLE=0"])
    assert "independent=True" in apply(user, answer)
