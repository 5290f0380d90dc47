"""A failure to install as the thing sought, and the tools of a build."""

import subprocess

import pytest

import repromatrix
from repromatrix.resolve.project import ProjectFiles
from rigs.index import buildable_files

NEEDS_TOOL = {"build_requires": ["tool"], "build_code": "import tool"}
BROKEN = "raise AttributeError('no sources')"


@pytest.fixture(autouse=True)
def program(user, index):
    user.write("r.py", "import lib")


def culprits(answer):
    return [(x.package, x.last_good, x.first_bad, x.build_tool) for x in answer.culprits]


def test_over_dates_a_build_tool_is_the_culprit_and_its_pin_works(user, index):
    index.add_history("tool", ["", "", BROKEN, BROKEN])
    index.add_source("lib", "1", "2017-01-01", **NEEDS_TOOL)
    ends = {"good": "2018-02-25", "bad": "2018-03-04"}
    answer = repromatrix.bisect("r.py", requires="lib", backend="venv", **ends)
    assert (answer.last_good, answer.first_bad) == ("2018-02-28", "2018-03-01")
    assert (culprits(answer), answer.pin) == ([("tool", "2.0", "3.0", True)], "tool<3.0")
    assert "does not install at the index of 2018-03-01" in answer.summary
    result = user.one(target="r.py", requires="lib", build_constraint=answer.pin)
    assert (result.outcome, result.build_tools) == ("pass", {"lib": {"tool": "2.0"}})
    assert "--build-constraint" in result.rerun


def test_a_tool_that_was_mended_since_is_still_found(user, index):
    index.add_history("tool", ["", BROKEN, ""])
    index.add_source("lib", "1", "2017-01-01", **NEEDS_TOOL)
    ends = {"good": "2018-01-30", "bad": "2018-02-03"}
    answer = repromatrix.bisect("r.py", requires="lib", backend="venv", **ends)
    assert (answer.first_bad, culprits(answer)) == ("2018-02-01", [("tool", "1.0", "2.0", True)])


@pytest.mark.parametrize(
    "backend",
    ["venv", "apptainer", pytest.param("docker", marks=[pytest.mark.docker, pytest.mark.heavy])],
)
def test_a_build_that_took_todays_tools_does_not_claim_its_days(user, index, backend, request):
    if backend != "venv":
        request.getfixturevalue("engine" if backend == "docker" else backend)
    index.add_history("tool", ["", BROKEN, ""])
    index.add_source("lib", "1", "2017-01-01", **NEEDS_TOOL)
    sound, rescued = (
        user.one(target="r.py", requires="lib", as_of=day, backend=backend)
        for day in ("2018-01-15", "2018-02-15")
    )
    assert (sound.build_tools, sound.built_undated) == ({"lib": {"tool": "1.0"}}, [])
    assert (rescued.outcome, rescued.build_tools, rescued.built_undated) == ("pass", {}, ["lib"])
    assert "so today's did" in rescued.notes[-1]


def test_the_locked_tools_hold_when_the_index_gains_an_earlier_dated_one(user, index):
    index.add("tool", "1", "2017-01-01")
    index.add_source("lib", "1", "2017-01-01", **NEEDS_TOOL)
    user.cli("export", "r.py", "--with=lib", "--as-of=2018-01-01", "--backend=venv", "--out=out")
    (held,) = (user.folder / "out").glob("build-*.txt")
    assert held.read_text() == "tool==1\n"
    assert f"--build-constraints={held.name}" in (user.folder / "out/run.sh").read_text()
    index.add("tool", "2", "2017-06-01", code=BROKEN)
    user.cli("build", "r.py", "--with=lib", "--as-of=2018-01-01", "--backend=venv", "--venv=kept")
    subprocess.run(["kept/bin/python", "-c", "import lib"], check=True)


def test_a_projects_tool_can_be_the_culprit(user, index):
    index.add_history("tool", ["", BROKEN])
    for name, text in buildable_files("lib", "1", **NEEDS_TOOL).items():
        user.write(f"project/{name}", text)
    ends = {"good": "2018-01-31", "bad": "2018-02-02"}
    answer = repromatrix.bisect("r.py", project="project", backend="venv", **ends)
    assert culprits(answer) == [("tool", "1.0", "2.0", True)]


@pytest.mark.parametrize("how", ["build", "conflict"])
def test_over_releases_it_finds_the_first_that_does_not_install(index, how):
    for number in range(1, 6):
        if how == "build":
            index.add_source("lib", f"{number}.0", build_code=BROKEN * (number > 3))
        else:
            index.add("lib", f"{number}.0", requires=["never-published"] * (number > 3))
    answer = repromatrix.bisect("r.py", package="lib", good="1.0", bad="5.0", backend="venv")
    assert (answer.last_good, answer.first_bad, answer.pin) == ("3.0", "4.0", "lib<4.0")


@pytest.mark.parametrize(
    ("files", "tools"),
    [
        ({}, ["setuptools>=40.8.0"]),
        ({"pyproject.toml": b"\xef\xbb\xbf[build-system]\nrequires=['a','b @ file:///b']"}, ["a"]),
        (
            {"pyproject.toml": b"[", "setup.cfg": b"[options]\nsetup_requires=\n a\n b<2"},
            ["a", "b<2"],
        ),
        ({"pyproject.toml": b"[", "setup.py": b"setup(setup_requires=['cython'])"}, ["cython"]),
        ({"pyproject.toml": b"[", "setup.py": b"setup(setup_requires=wanted())"}, []),
    ],
)
def test_the_tools_that_a_source_declares(files, tools):
    assert ProjectFiles(files).build_tools == tools
