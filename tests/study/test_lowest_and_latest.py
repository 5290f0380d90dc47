import sys

import pytest

import repromatrix
from rigs.index import buildable_files
from rigs.user_folder import PYTHON

OLDER = f"3.{sys.version_info[1] - 1}"


def cells(user, *words):
    return [job["cell"] for job in user.json("plan", "--backend=venv", *words)["jobs"]]


def test_lowest_follows_the_bound_that_holds_on_each_python(user, index):
    index.add_history("lib", [""] * 4)
    index.add("lib", "1.5", yanked=True)
    requires = [f"lib>1; python_version < '{PYTHON}'", f"lib>=3; python_version >= '{PYTHON}'"]
    matrix = {"python": [OLDER, PYTHON], "lib": ["lowest", "3.0"]}
    user.study("import lib", matrix, requires=requires)
    pairs = [(each["python"], each["lib"]) for each in cells(user)]
    assert pairs == [(OLDER, "2.0"), (OLDER, "3.0"), (PYTHON, "3.0")]
    assert [each["lib"] for each in cells(user, "--only=lib=lowest")] == ["2.0", "3.0"]


def test_lowest_reads_setup_py_and_an_extra_in_brackets(user, index):
    index.add_history("lib", [""] * 3)
    index.add_history("tool", [""] * 3)
    files = buildable_files("app", "1.0", requires=["lib>=2", "tool>=3; extra == 'test'"])
    files["setup.py"] = (
        "from setuptools import setup\nsetup(install_requires=['lib>=2'], "
        f"extras_require={{'test': ['tool>=3']}}, python_requires='>={OLDER}')"
    )
    for name, text in files.items():
        user.write(name, text)
    command = ["python", "-c", "import lib, tool"]
    result = user.one(project=".[test]", command=command, python="lowest", axis="lib=lowest")
    assert (result.repro, result.outcome) == ("user", "pass")
    assert (result.cell["python"], result.packages) == (OLDER, {"lib": "2.0", "tool": "3.0"})


def test_lowest_with_no_release_in_range_is_refused(user, index):
    index.add("lib", "1.0")
    user.study("import lib", {"lib": ["lowest"]}, requires=["lib>=2"])
    with pytest.raises(repromatrix.InputError, match=r"matrix\.yaml:3: .* none is within >=2"):
        user.run()


def test_latest_gets_a_python_that_can_run_it(user, index):
    index.add("lib", "1.0")
    index.add("lib", "2.0", tag=f"cp{OLDER.replace('.', '')}-none-any")
    user.study("import lib", {"lib": ["latest"]})
    result = user.one()
    assert (result.outcome, result.cell["python"], result.cell["lib"]) == ("pass", OLDER, "2.0")
