"""An interpreter on PATH that would break a cell, or mislabel it, gives way to another."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from repromatrix.resolve.sources import open_sources
from repromatrix.settings import load_settings
from rigs.needs import need
from rigs.user_folder import PYTHON

REAL = Path(sys.executable).resolve()


@pytest.fixture
def only_python(user, index, tmp_path, monkeypatch):
    """Hide this host's Pythons, and return a function that puts a changed one on PATH."""
    for name in ("PATH", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR", "REPROMATRIX_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path / "empty"))

    def put(change, minor=PYTHON):
        path = tmp_path / f"python{minor}"
        start = f"import os, sys, types\n{change}\nexec(sys.argv[-1])"
        path.write_text(f"#!{REAL} -IS\n{start}")
        path.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        return path

    return put


def pythons():
    return open_sources(load_settings()).pythons


@pytest.mark.parametrize(
    ("change", "flaw"),
    [
        (f"sys.version = '{PYTHON}.0rc1 (main)'", f"is the pre-release {PYTHON}.0rc1"),
        ("os.uname = lambda: types.SimpleNamespace(machine='riscv64')", "is built for riscv64"),
    ],
)
def test_an_unfit_python_is_named_and_gives_way(only_python, monkeypatch, change, flaw):
    path = only_python(change)
    assert f"{path} {flaw}" in str(pythons().why_unavailable(PYTHON))
    monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{REAL.parent}")
    assert pythons().get(PYTHON).version == platform.python_version()


def test_a_free_threaded_python_is_passed_over(only_python):
    only_python("")
    assert pythons().find(PYTHON)
    only_python("sys.abiflags = 't'")
    assert not pythons().find(PYTHON)


def test_a_series_that_has_no_final_release_gets_its_pre_release(only_python):
    only_python("sys.version = '3.99.0b1 (main)'", "3.99")
    assert pythons().get("3.99").version == "3.99.0b1"


def without(module, python, prefix):
    """Lay out a Python as Debian does when the package of one module is not installed."""
    ask = [python, "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))"]
    whole = Path(subprocess.check_output(ask, text=True).strip())
    library, binary = prefix / "lib" / whole.name, prefix / "bin" / whole.name
    binary.parent.mkdir(parents=True)
    binary.write_bytes(python.read_bytes())
    binary.chmod(0o755)
    for folder in ("", "lib-dynload"):
        (library / folder).mkdir(parents=True)
        for path in (whole / folder).iterdir():
            if path.name.partition(".")[0] not in (module, "lib-dynload"):
                (library / folder / path.name).symlink_to(path)
    return binary


def test_a_python_without_distutils_gives_way(user, index, tmp_path, monkeypatch):
    whole = pythons().find("3.9")
    need(whole, "Python 3.9")
    binary = without("distutils", whole.path, tmp_path / "usr")
    stub = tmp_path / "usr/lib/python3.9/distutils/__init__.py"  # Debian keeps this much
    stub.parent.mkdir()
    stub.touch()
    argv = [find_uv_bin(), "venv", "--no-cache", f"--python={binary}", tmp_path / "venv"]
    assert "missing `distutils`" in subprocess.run(argv, capture_output=True, text=True).stderr
    monkeypatch.setenv("PATH", str(binary.parent), prepend=os.pathsep)
    user.study("import distutils.dist", {"python": "3.9"})
    assert user.one().outcome == "pass"


def test_a_later_python_without_distutils_serves_if_no_other_can_be_had(
    user, only_python, tmp_path, monkeypatch
):
    need(PYTHON == "3.11", "Python 3.11, the last with distutils")
    binary = without("distutils", REAL, tmp_path / "usr")
    monkeypatch.setenv("PATH", str(binary.parent))
    assert pythons().find(PYTHON).path == binary
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,conda-forge")
    assert pythons().find(PYTHON) is None


def test_a_python_that_was_built_without_ssl_is_not_run(user, only_python, tmp_path, monkeypatch):
    need("_ssl" not in sys.builtin_module_names, "a Python whose ssl is a file of its own")
    binary = without("_ssl", REAL, tmp_path / "usr")
    monkeypatch.setenv("PATH", str(binary.parent))
    assert f"{binary} lacks ssl" in str(pythons().why_unavailable(PYTHON))
