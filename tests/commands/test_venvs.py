import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import repromatrix
from repromatrix.commands.shared.venv_folder import check_venv_path
from repromatrix.errors import InputError, InstallError
from rigs.index import buildable_files, wheel_bytes

pytestmark = pytest.mark.usefixtures("index")


def in_venv(user, code, venv=".venv"):
    line = ["bash", "-c", '. "$1/bin/activate" && cd / && python -c "$2"', "-", venv, code]
    done = subprocess.run(line, cwd=user.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def installed(user):
    code = "import importlib.metadata as m; print(*(d.name + d.version for d in m.distributions()))"
    return sorted(in_venv(user, code).split())


BUILD_EDITABLE = """
def build_editable(folder, config_settings=None, metadata_directory=None):
    import os, zipfile
    open("src/mine.py", "a").write("\\nVERSION = 'stamped'")
    open(folder + "/hook-1-py3-none-any.whl", "wb").write({wheel!r})
    with zipfile.ZipFile(folder + "/hook-1-py3-none-any.whl", "a") as wheel:
        wheel.writestr("mine.pth", os.path.abspath("src"))
    return "hook-1-py3-none-any.whl"
"""


def write_project(user, *, editable, source="VERSION = 'live'"):
    files = buildable_files("mine", "1", requires=["lib"])
    if editable:
        files["backend.py"] += BUILD_EDITABLE.format(wheel=wheel_bytes("hook", "1"))
    for name, text in (files | {"src/mine.py": source}).items():
        user.write(f"p/{name}", text)


def test_it_has_the_jobs_lock_and_outlives_the_cache(user, index, own_cache, backend):
    index.add("dep", "1")
    index.add("lib", "1", requires=["dep"])
    index.add("lib", "2")
    user.study("import lib", {"lib": ["1", "2"]})
    user.cli("run", "--only=lib=1", "--venv=.venv", f"--backend={backend}")
    files = [path for path in (user.folder / ".venv").rglob("*") if not path.is_symlink()]
    assert all(path.stat().st_nlink == 1 for path in files if path.is_file())
    assert not [path for path in files if "probe" in path.name]
    shutil.rmtree(own_cache)
    assert in_venv(user, "import lib, dep; print(lib.VERSION)") == "1"
    assert installed(user) == ["dep1", "lib1"]


@pytest.mark.parametrize(("editable", "version"), [(True, "live"), (False, "1")])
def test_the_project_is_editable_or_else_said_to_be_a_copy(user, index, editable, version):
    index.add("lib", "1")
    write_project(user, editable=editable)
    user.study("import mine", project="p")
    done = user.cli("build", "--venv=.venv", "--backend=venv", "--json")
    assert json.loads(done.stdout)["jobs"][0]["environment"] == str(user.folder / ".venv")
    assert ("installed as a copy" in done.stderr) is not editable
    assert in_venv(user, "import lib, mine; print(mine.VERSION)") == version


def test_a_project_that_is_not_installed_is_on_the_import_path(user):
    user.write("p/setup.py", "raise SystemExit(1)")
    user.write("p/mine.py", "")
    user.study("", project="p", install="none")
    user.cli("build", "--venv=.venv", "--backend=venv")
    assert in_venv(user, "import mine; print(mine.__file__)") == str(user.folder / "p/mine.py")
    assert installed(user) == []


def test_only_an_unchanged_environment_of_ours_is_replaced(user, index):
    index.add_history("lib", ["", ""])
    index.add_source("lib", "3.0", build_code="", build_requires=["absent"])
    user.study("", {"lib": ["1.0", "2.0", "3.0"]})
    (user.folder / ".venv").mkdir()
    for version in ("1.0", "2.0"):
        user.cli("build", f"--only=lib={version}", "--venv=.venv", "--backend=venv")
        assert in_venv(user, "import lib; print(lib.VERSION)") == version
    with user.start("build", "--only=lib=3.0", "--venv=.venv", "--backend=venv") as failing:
        failing.communicate()
    assert failing.returncode and installed(user) == ["lib2.0"]
    assert [name for name in os.listdir(user.folder) if "venv" in name] == [".venv"]
    notes = user.write(".venv/notes.txt", "mine")
    assert "notes.txt" in user.cli("build", "--only=lib=1.0", "--venv=.venv", code=2).stderr
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("path", ["taken", "taken/file", "taken/file/inside", "."])
def test_a_path_of_the_users_is_refused(user, path):
    user.write("taken/file", "")
    with pytest.raises(InputError, match="Name another path"):
        check_venv_path(user.folder / path)


def test_several_cells_are_refused_before_any_runs(user, index):
    index.add_history("lib", ["", ""])
    user.study("", {"lib": ["1.0", "2.0"]})
    assert "--only lib=1.0" in user.cli("run", "--venv=.venv", "--backend=venv", code=2).stderr
    assert not (user.folder / "reports/results.json").exists()


@pytest.mark.heavy
def test_a_jaxlib_and_a_python_from_conda_forge_outlive_the_cache(user, own_cache, monkeypatch):
    monkeypatch.delenv("REPROMATRIX_INDEX")
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,conda-forge")
    user.study("import jax", {"jax": "0.3.15"})
    user.cli("build", "--venv=.venv", "--backend=venv")
    shutil.rmtree(own_cache)
    code = "import jax, jaxlib; print(jaxlib.__version__, jax.numpy.ones(2).sum())"
    assert in_venv(user, code) == "0.3.15 2.0"


def test_it_has_local_and_git_packages_and_a_wheel_from_inside_the_project(user, index, own_cache):
    index.add("lib", "1")
    write_project(user, editable=True)
    for path, name in (("tool-1-py3-none-any.whl", "tool"), ("p/own-1-py3-none-any.whl", "own")):
        (user.folder / path).write_bytes(wheel_bytes(name, "1"))
    with (user.folder / "p/backend.py").open("a") as backend:
        backend.write("""
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    import pathlib
    (info := pathlib.Path(folder, "mine-1.dist-info")).mkdir()
    needs = "Requires-Dist: own @ " + pathlib.Path("own-1-py3-none-any.whl").absolute().as_uri()
    (info / "METADATA").write_text("Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\n" + needs)
    return info.name
""")
    user.commit("../repo", buildable_files("cloned", "3", requires=["lib"]))
    git = f"git+{(user.folder.parent / 'repo').as_uri()}"
    user.study("", project="p", requires=["./tool-1-py3-none-any.whl", git])
    user.cli("build", "--venv=.venv", "--backend=venv")
    shutil.rmtree(own_cache)
    code = "import cloned, lib, mine, own, tool; print(cloned.VERSION, mine.VERSION)"
    assert in_venv(user, code) == "3 live"


def test_the_api_leaves_one_too(user, index):
    index.add("lib", "1")
    user.study("import lib", requires="lib")
    assert user.one(venv=".venv").outcome == "pass"
    assert installed(user) == ["lib1"]


def revive(code):
    return repromatrix.revive("p", command=["python", "-c", code], venv=".venv", backend="venv")


def test_neither_the_build_nor_the_trial_writes_in_the_checkout(user, index):
    index.add("lib", "1")
    write_project(user, editable=True)
    revive("import mine; open(mine.__file__ + '.out', 'w')")
    assert os.listdir(user.folder / "p/src") == ["mine.py"]
    assert (user.folder / "p/src/mine.py").read_text() == "VERSION = 'live'"
    assert in_venv(user, "import mine; print(mine.__file__)") == str(user.folder / "p/src/mine.py")


def test_a_project_that_fails_when_editable_is_a_copy(user, index):
    index.add("lib", "1")
    write_project(user, editable=True, source="raise ImportError('build me first')")
    revive("import mine")
    assert in_venv(user, "import mine; print(mine.VERSION)") == "1"


def test_an_environment_in_which_the_program_fails_is_not_left(user):
    user.write("p/empty", "")
    with pytest.raises(InstallError, match="does not pass in the new environment"):
        revive("import sys; assert '.venv' not in sys.prefix")
    assert not [name for name in os.listdir(user.folder) if "venv" in name]


@pytest.mark.registry
@pytest.mark.parametrize("is_generated", [False, True])
def test_setuptools_is_editable_unless_its_build_makes_a_module(user, monkeypatch, is_generated):
    monkeypatch.delenv("REPROMATRIX_INDEX")
    stamp = "open('pkg/made.py', 'w').write('')" if is_generated else ""
    user.write("it's é/setup.py", f"import setuptools\n{stamp}\nsetuptools.setup(name='pkg')")
    user.write("it's é/pkg/__init__.py", "WORD = 'first'")
    user.study("", project="it's é")
    done = user.cli("build", "--venv=.venv", "--backend=venv")
    assert sorted(x.name for x in (user.folder / "it's é").rglob("*")) == [
        "__init__.py",
        "pkg",
        "setup.py",
    ]
    user.write("it's é/pkg/__init__.py", "WORD = 'edited'")
    assert in_venv(user, "import pkg; print(pkg.WORD)") == ("first" if is_generated else "edited")
    assert ("its build makes pkg/made.py" in done.stderr) is is_generated


def test_a_kill_leaves_the_old_environment_and_a_rerun_replaces_it(user, index):
    hold, began = user.write("../hold", ""), user.folder.parent / "began"
    waiting = f"""import os, time
if ".venv" in open(f"/proc/{{os.getppid()}}/cmdline").read():
    open({str(began)!r}, "w")
    while os.path.exists({str(hold)!r}):
        time.sleep(0.05)
"""
    index.add("lib", "1.0")
    index.add_source("lib", "2.0", build_code=waiting)
    user.study("", {"lib": ["1.0", "2.0"]})
    words = ("--venv=.venv", "--backend=venv")
    user.cli("build", "--only=lib=1.0", *words)
    with user.start("build", "--only=lib=2.0", *words) as process:
        while process.poll() is None and not began.exists():
            time.sleep(0.02)
        process.kill()
    hold.unlink()
    assert began.exists() and installed(user) == ["lib1.0"]
    user.cli("build", "--only=lib=2.0", *words)
    assert installed(user) == ["lib2.0"]
    assert [name for name in os.listdir(user.folder) if "venv" in name] == [".venv"]


def test_its_scripts_run_from_where_it_is_left(user, index):
    points = {"lib-1.dist-info/entry_points.txt": "[console_scripts]\ntool = lib:main"}
    index.add("lib", "1", code="def main(): import sys; print(sys.prefix)", also=points)
    user.study("", requires="lib")
    user.cli("build", "--venv=new/my env", "--backend=venv")
    prefix = user.folder / "new/my env"
    assert subprocess.check_output([prefix / "bin/tool"], text=True) == f"{prefix}\n"


def test_a_path_that_is_not_utf_8_is_refused():
    with pytest.raises(InputError, match=r"d\\xe9p/env is not UTF-8"):
        check_venv_path(Path(os.fsdecode(b"d\xe9p/env")))


def test_run_tries_the_program_in_the_environment_too(user, index):
    index.add("lib", "1")
    write_project(user, editable=True, source="raise ImportError('build me first')")
    user.study("import mine", project="p")
    assert user.one(venv=".venv").outcome == "pass"
    assert in_venv(user, "import mine; print(mine.VERSION)") == "1"


def test_it_gets_a_pip_of_its_own_and_for_a_notebook_a_kernel(user, index):
    for name in ("pip", "nbformat", "ipython"):
        index.add(name, "1")
    index.add("ipython", "2")
    index.add("ipykernel", "1", requires=["ipython"])
    index.add("ipykernel", "2", requires=["ipython>=2"])
    user.write("total.ipynb", json.dumps({"cells": []}))
    user.cli("build", "total.ipynb", "--with=ipython==1", "--venv=.venv", "--backend=venv")
    assert installed(user) == ["ipykernel1", "ipython1", "nbformat1", "pip1"]
