"""On real libraries, `init` and `run` give each test the outcome that plain uv and pytest give."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from packaging.version import Version
from uv import find_uv_bin

from repromatrix.commands.shared.cache import settings_with_cache
from repromatrix.resolve.sources import open_sources

LIBRARIES = yaml.safe_load(Path(__file__).with_name("libraries.yaml").read_text())
# An old jax needs bounds on these that it does not declare, so the plain run is told them.
JAX_STACK = ("jaxlib", "numpy", "scipy", "ml-dtypes")

pytestmark = [pytest.mark.heavy, pytest.mark.registry]


@pytest.mark.parametrize("name", LIBRARIES)
def test_init_and_run_agree_with_uv_and_pytest(name, user, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_DISK_BUDGET", "6G")
    library, sources = LIBRARIES[name], open_sources(settings_with_cache())
    assert sources.index.download_source(name, Version(library["version"]), tmp_path / "source")
    checkout = check_out(tmp_path / "source", user)
    repromatrix(checkout, "init")
    library = library | {"slice": keep_only(library["slice"], checkout)}
    user.git(checkout, "add", "--all")
    user.git(checkout, "commit", "--message=Keep a slice of the tests")
    user.git(checkout, "tag", f"v{library['version']}")

    study = (checkout / "matrix.yaml").read_text()
    print(study)
    versions = yaml.load(study, yaml.BaseLoader)["quick"]["python"]
    pythons = {version: sources.pythons.get(version).path for version in versions}
    # Plain uv cannot take an old jaxlib from conda-forge.
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index")

    run = json.loads(repromatrix(checkout, "run", "--quick", "--backend=venv", "--json"))

    differences, passes = [], 0
    for result in run["results"]:
        cell, ours = result["cell"], {dotted(k): x for k, x in result["tests"].items()}
        theirs = by_hand(checkout, library, result, pythons[cell["python"]], tmp_path / "by-hand")
        print(cell, result["outcome"], result["reason"], f"{len(theirs)} tests")
        passes += [*theirs.values()].count("passed")
        # The project's own command may add tests, such as doctests, and those must not fail.
        in_slice = tuple(map(dotted, library["slice"]))
        compared = {x for x in ours if x.startswith(in_slice) or ours[x] == "failed"} | {*theirs}
        differences += [
            (cell, test, ours.get(test), theirs.get(test))
            for test in sorted(compared)
            if ours.get(test) != theirs.get(test)
        ]
        if (result["outcome"] == "pass") != (bool(theirs) and "failed" not in theirs.values()):
            differences.append((cell, result["outcome"]))
    assert not differences, "\n".join(map(str, differences[:20]))
    assert bool(passes) == library.get("can_pass", True)


def repromatrix(folder, *words):
    command = [sys.executable, "-m", "repromatrix", *words]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout


def check_out(archive, user):
    """Make a source release into what a clone would hold, without what its build generated."""
    shutil.unpack_archive(archive, user.folder, "gztar", filter="data")
    (checkout,) = user.folder.iterdir()
    (checkout / "PKG-INFO").unlink()
    for folder in list(checkout.rglob("*.egg-info")):
        shutil.rmtree(folder)
    user.git(checkout, "init")
    user.git(checkout, "add", "--all")
    user.git(checkout, "commit", "--message=Release")
    user.git(checkout, "clean", "-dfX")
    return checkout


def keep_only(files, checkout):
    """Empty the other tests, and return what is left. `test_util*.py` often holds helpers."""
    kept = []
    for path in sorted({*checkout.rglob("test_*.py"), *checkout.rglob("*_test.py")}):
        name = str(path.relative_to(checkout))
        if name in files or path.stem.startswith("test_util"):
            kept.append(name)
        else:
            path.write_text("")
    return kept


def dotted(test):
    """Spell a test's id as pytest's JUnit file does."""
    path, bracket, parameters = test.partition("[")
    return re.sub(r"\.py\b", "", path).replace("/", ".").replace("::", ".") + bracket + parameters


def without_logins(test):
    """Our reports leave the login out of a web address, even one in a test's id."""
    return re.sub(r"https://[^/@]*@", "https://", test)


def by_hand(checkout, library, result, python, folder):
    """Return each test's outcome in a new clone, or nothing if the cell cannot be installed."""
    shutil.rmtree(folder, ignore_errors=True)
    clone, venv, report = folder / "clone", folder / "venv", folder / "junit.xml"
    subprocess.run(["git", "clone", "--quiet", checkout, clone], check=True)
    variables = os.environ | {
        "UV_PYTHON_DOWNLOADS": "never",
        "VIRTUAL_ENV": str(venv),
        "PATH": f"{venv / 'bin'}:{os.environ['PATH']}",
    }

    def call(*words):
        return subprocess.run(words, cwd=clone, env=variables, stdout=sys.stderr).returncode

    pins = {k: v for k, v in result["cell"].items() if k not in ("python", "cuda")}
    if "jax" in pins:
        pins |= {k: v for k, v in result["packages"].items() if k in JAX_STACK}
    wanted = [*shlex.split(library["install"]), *(f"{k}=={v}" for k, v in pins.items())]
    assert call(find_uv_bin(), "venv", "--quiet", "--python", python, venv) == 0
    if call(find_uv_bin(), "pip", "install", "--quiet", "pytest", *wanted):
        return {}
    options = ("-q", "--tb=line", "--continue-on-collection-errors", f"--junitxml={report}")
    call(venv / "bin/pytest", *options, *library["slice"])
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else ()
    names = {f"{x.get('classname')}.{x.get('name')}".lstrip("."): x for x in cases}
    found = {without_logins(name): outcome_of(case) for name, case in names.items()}
    shutil.rmtree(folder)
    return found


def outcome_of(case):
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if (skip := case.find("skipped")) is None:
        return "passed"
    return "xfailed" if skip.get("type") == "pytest.xfail" else "skipped"
