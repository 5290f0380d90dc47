"""A pass means that the program ran, and that its tests did."""

import pytest

SUITE = """
import importlib.util, subprocess, sys, unittest

class Tests(unittest.TestCase):
    def test_a_child_dies(self):
        assert subprocess.run([sys.executable, "-c", "import absent"]).returncode

    @unittest.skipUnless(importlib.util.find_spec("helper"), "Helper is not installed")
    def test_helper(self):
        import helper
        assert helper.works

    @unittest.skip("needs gpu")
    def test_gpu(self): ...
"""
UNITTEST = ["python", "-m", "unittest"]
FORK = "import multiprocessing as m; m.Process(target=__import__, args=['train']).start()"


@pytest.mark.parametrize(
    "command",
    [
        ["sh", "-c", "python train.py 2>&1 | tee log"],
        ["python", "-c", "import os; os.system('python train.py 2>/dev/null')"],
        ["python", "-c", FORK],
        ["sh", "-c", "python -m helper.__init__ | tee log"],
    ],
)
def test_a_hidden_exception_is_mended(repo, index, command):
    index.add("helper", "1.0")
    repo.commit("import helper")
    assert repo.changes(command=command) == ["add helper"]


@pytest.mark.parametrize("words", ["-m missing", "-m missing.part", "missing.py"])
def test_a_python_that_finds_nothing_to_run_is_no_pass(repo, words):
    repo.commit("")
    answer = repo.revive(command=["sh", "-c", f"python {words} | tee log"])
    assert not answer.revived and "missing" in answer.error.message


def test_a_hidden_bug_is_no_pass_but_run_only_notes_it(repo, user):
    repo.commit("1 / 0")
    command = ["sh", "-c", "python train.py; true"]
    answer = repo.revive(command=command)
    assert (answer.revived, answer.error.frame) == (False, "train.py:1")
    result = user.one(command=command)
    assert result.outcome == "pass" and "died of ZeroDivisionError" in result.notes[0]


def test_what_tests_were_skipped_for_is_supplied_and_the_rest_are_counted(repo, index):
    index.add("helper", "1.0", code="works = True")
    index.add("gpu", "1.0")
    repo.commit("", **{"test_it.py": SUITE})
    answer = repo.revive(command=UNITTEST)
    assert (answer.revived, answer.packages) == (True, {"helper": "1.0"})
    assert answer.notes == ["1 of 3 tests skipped: needs gpu (1)."]


def test_a_package_with_which_the_tests_fail_is_left_out_and_named(repo, index):
    index.add("helper", "1.0", code="works = False")
    repo.commit("", **{"test_it.py": SUITE})
    answer = repo.revive(command=UNITTEST)
    assert (answer.revived, answer.packages) == (True, {})
    assert answer.notes[1].startswith("With helper, it fails: AssertionError")


def test_a_suite_that_is_all_skipped_gets_its_optional_package(repo, index):
    index.add("lab-helper", "1.0")
    skip = "import unittest\ntry: exec('import lab_helper')\nexcept ImportError: "
    skip += "raise unittest.SkipTest('needs lab-helper')\n"
    test = "class T(unittest.TestCase):\n    def test(self): ..."
    repo.commit("", **{"test_it.py": skip + test, "requirements-test.txt": "lab-helper"})
    assert repo.changes(command=UNITTEST) == ["add lab-helper"]


def test_run_shows_the_skips_in_each_report(repo, user):
    repo.commit("", **{"test_it.py": SUITE})
    done = user.cli("run", "--backend=venv", "--", *UNITTEST)
    names = ("compatibility.md", "index.html", "junit.xml")
    for text in (done.stdout, *((user.folder / "reports" / x).read_text() for x in names)):
        assert "2 of 3 tests skipped" in text
