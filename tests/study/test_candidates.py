"""Folders, wheels and git URLs on a package's axis, and the gate that compares them."""

import json
import shlex

import pytest

import repromatrix
from rigs.index import buildable_files, wheel_bytes
from rigs.user_folder import PYTHON, outcomes

USES_LIB = "import lib\nassert lib.ok"


def checkout(user, version, code, folder="lib", **options):
    for name, text in buildable_files("lib", version, code, **options).items():
        user.write(f"{folder}/{name}", text)


def wheel(folder, version, code):
    folder.mkdir(exist_ok=True)
    path = folder / f"lib-{version}-py3-none-any.whl"
    path.write_bytes(wheel_bytes("lib", version, code))
    return path


def test_a_folder_stands_beside_a_release_and_an_edit_reruns_it(user, index):
    index.add("lib", "1.0", "2019-01-01", code="ok = True", requires=["dep"])
    index.add_history("dep", [""] * 30)
    checkout(user, "1.1.dev0", "ok = False", requires=["dep"])
    user.study(USES_LIB, {"lib": ["./lib", "1.0"]}, requires=["lib==1.0"])
    released, candidate = user.run()
    assert outcomes([released, candidate], "lib") == {"1.0": "pass", "./lib": "fail"}
    assert candidate.packages == released.packages | {"lib": "1.1.dev0"}
    assert "lib 1.1.dev0 is installed, though the repro asks for lib==1.0" in candidate.notes

    checkout(user, "1.1.dev0", "ok = True", requires=["dep"])
    assert [(x.outcome, x.cached) for x in user.run()] == [("pass", True), ("pass", False)]


def test_a_dependents_pin_gives_way_and_its_extras_stay(user, index):
    index.add("extra", "1.0")
    index.add("app", "1.0", requires=["lib"])
    index.add("app", "2.0", requires=["lib[more]>=1,<2"])
    checkout(user, "0.1.dev3", "", requires=["extra; extra == 'more'"])
    user.study("import app, extra", {"lib": ["./lib"]}, requires=["app"])
    result = user.one()
    assert result.packages == {"app": "2.0", "extra": "1.0", "lib": "0.1.dev3"}
    assert "lib 0.1.dev3 is installed, though app 2.0 asks for lib<2,>=1" in result.notes


def test_no_path_or_credential_reaches_the_reports(user, index, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,git")
    home = tmp_path_factory.mktemp("someone")
    monkeypatch.setenv("HOME", str(home))
    user.commit("repo", buildable_files("lib", "2.0.dev1", "ok = True"))
    url = index.add_repository("lib", user.folder / "repo").replace("://", "://me:s3cr3t-t0ken@")
    values = [wheel(home / "dist", "3.0", "ok = False"), f"{url}@main", user.folder / "repo"]
    user.write("r.py", USES_LIB)
    user.cli("run", "r.py", "--backend=venv", f"--axis=lib={','.join(map(str, values))}")
    results = json.loads((user.folder / "reports/results.json").read_text())["results"]
    assert {x["cell"]["lib"]: (x["outcome"], x["packages"]["lib"]) for x in results} == {
        ".../lib-3.0-py3-none-any.whl": ("fail", "3.0"),
        f"git+{index.root}/git/lib@main": ("pass", "2.0.dev1"),
        "./repo": ("pass", "2.0.dev1"),
    }
    for path in (x for x in (user.folder / "reports").rglob("*") if x.is_file()):
        for private in ("s3cr3t", home.name, str(user.folder)):
            assert private.encode() not in path.read_bytes(), path


def test_filters_and_rerun_commands_take_a_candidate(user, index):
    index.add("lib", "1.0", "2018-01-01", requires=["dep"])
    index.add_history("dep", [""] * 3)
    checkout(user, "1.1", "", "my lib, new")
    user.study("import lib", {"python": [PYTHON], "lib": ["1.0", "./my lib, new/"]})

    def planned(*words):
        return [x["cell"]["lib"] for x in user.json("plan", "--backend=venv", *words)["jobs"]]

    assert planned(f'--only=lib="{user.folder}/my lib, new"') == ["./my lib, new"]
    assert planned('--exclude=lib="./my lib, new"') == ["1.0"]
    for result in user.run(target="r.py", axis='lib=1.0,"./my lib, new"'):
        (again,) = user.json(*result.rerun[1:], "--backend=venv")["results"]
        assert (again["cell"], again["cached"]) == (result.cell, True), shlex.join(result.rerun)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("./absent", "'./absent' is not on this machine"),
        ("./empty", "has no pyproject.toml or setup.py"),
        ("./other", "is the package other, and not lib"),
        ("./lib[x]", "Extras go in a requirement"),
        ("lib", "a folder or a wheel as ./PATH"),
    ],
)
def test_a_bad_candidate_is_refused(user, index, value, message):
    user.write("empty/a.txt", "")
    user.write("other/pyproject.toml", "[project]\nname = 'other'")
    user.study("import lib", {"lib": [value]})
    with pytest.raises(repromatrix.InputError, match=r"matrix\.yaml:3: ") as caught:
        user.run()
    assert message in str(caught.value)


def test_the_project_cannot_also_be_a_candidate(user, index):
    user.write("pyproject.toml", "[project]\nname = 'lib'\nversion = '1'")
    with pytest.raises(repromatrix.InputError, match="lib is also the project"):
        user.run(project=".", command=["python", "-V"], axis="lib=.")


def test_a_checkout_that_would_hide_the_release_is_refused(user, index):
    index.add("lib", "1.0")
    user.write("pyproject.toml", "[project]\nname = 'lib'\nversion = '2'")
    user.write("lib/__init__.py", "")
    user.study("import lib", {"lib": ["1.0", "."]})
    with pytest.raises(repromatrix.InputError, match="every cell would import those files"):
        user.run()


def test_the_gate_counts_only_the_tests_that_got_worse(user, index):
    index.add("lib", "0.9", code="ok = False")
    index.add("lib", "1.0", code="ok = True")
    user.write(
        "test_it.py",
        """
        import unittest, lib
        class T(unittest.TestCase):
            def test_ok(self): assert lib.ok
            def test_broken(self): assert False
            def test_other(self): pass
        """,
    )

    def gate(values, *words, code):
        flags = ("--backend=venv", f"--axis=lib={values}", "--fail-on=worse", *words)
        return user.cli("run", *flags, "--", "python", "-m", "unittest", code=code).stderr

    checkout(user, "1.1", "ok = True")
    assert "0 regressions" in gate("1.0,./lib", code=0)
    checkout(user, "1.1", "ok = False")
    assert "test_ok: passed -> failed" in gate("0.9,1.0,./lib", code=1)
    (worse,) = user.json("diff", "reports/results.json", code=1)["regressions"]
    assert [test.rpartition(".")[2] for test in worse["tests"]] == ["test_ok"]
    run = repromatrix.load_run("reports/results.json")
    assert repromatrix.diff(run).exit_code == 1
    assert repromatrix.diff(run, ignore_test="*test_ok").exit_code == 0
    gate("1.0,./lib", "--ignore-test=*test_ok", code=0)
    assert "No release ran beside" in gate("./lib", code=1)
    user.write("test_it.py", "import a_missing_test_dependency")
    assert "No test passed with the release" in gate("1.0,./lib", code=1)
    assert "No cell has a folder" in gate("1.0", code=1)


@pytest.mark.parametrize(
    "backend",
    ["venv", pytest.param("docker", marks=[pytest.mark.docker, pytest.mark.heavy])],
    indirect=True,
)
def test_each_backend_installs_a_folder_a_wheel_and_a_commit(user, index, backend):
    user.commit("lib", buildable_files("lib", "2.0.dev1", "ok = True"))
    checkout(user, "2.0.dev2", "ok = False")
    wheel(user.folder / "dist", "3.0", "ok = True")
    values = {"./lib": "fail", "git+./lib@main": "pass", "./dist/lib-3.0-py3-none-any.whl": "pass"}
    user.study(USES_LIB, {"lib": list(values)})
    assert outcomes(user.run(backend=backend), "lib") == values


def test_a_candidate_of_jax_gets_its_jaxlib(user, index):
    index.add("jax", "0.4.30")
    for version in ("0.4.30", "0.4.31"):
        index.add("jaxlib", version)
    user.write("r.py", "import jaxlib")
    path = user.folder / "jax-0.4.30-py3-none-any.whl"
    path.write_bytes(wheel_bytes("jax", "0.4.30"))
    result = user.one(target="r.py", axis=f"jax=./{path.name}")
    assert (result.outcome, result.packages) == ("pass", {"jax": "0.4.30", "jaxlib": "0.4.30"})


def test_blame_names_a_candidate_that_has_the_releases_number(user, index):
    index.add("lib", "1.0", code="ok = True")
    index.add("dep", "1.0")
    checkout(user, "1.0", "ok = False", requires=["dep"])
    user.write("r.py", USES_LIB)
    answer = user.json("blame", "r.py", "--backend=venv", "--good=lib=1.0", "--bad=lib=./lib")
    assert [each["package"] for each in answer["culprits"]] == ["lib"]


def test_a_mistyped_revision_is_bad_input(user, index):
    index.add("lib", "1.0")
    user.commit("lib", buildable_files("lib", "1.1"))
    done = user.cli("plan", "--axis=lib=1.0,git+./lib@nope", "--", "true", code=2)
    assert "has no revision 'nope'" in done.stderr
